#include <algorithm>
#include <ranges>

#include "execution/operator.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// Smaller input batches are expanded to at most this many rows at a time.
constexpr std::size_t kMinOutputRowCount = 1024;

/// The projections of one input row are adjacent in the output, as in Spark.
Batch expand_rows(const std::vector<Projection>& projections, const Batch& input) {
  std::vector<Batch> projected;
  for (const Projection& projection : projections) projected.push_back(projection.apply(input));
  const SelectionVector order(input.row_count * projections.size());
  for (std::size_t row = 0; row < input.row_count; ++row) {
    for (std::size_t i = 0; i < projections.size(); ++i)
      order[row * projections.size() + i] = static_cast<RowIndex>(i * input.row_count + row);
  }
  return take(concat(projected), order);
}

}  // namespace

OperatorPtr make_expand_operator(const PhysicalPlan& plan, const physical::Expand& expand, const OperatorPtr& input) {
  RowWiseTransform transform;
  std::vector<Projection> projections;
  for (const Exprs& values : expand.logical.projections) {
    Exprs exprs = expand.passthrough;
    exprs.append_range(values);
    projections.emplace_back(exprs, input->layout);
    transform.exprs.append_range(values);
  }
  transform.apply = [projections](const Batch& batch) { return expand_rows(projections, batch); };
  // Every column is repeated, so each one's payload grows.
  transform.computed_columns.assign_range(std::views::iota(0UZ, plan.layout.size()));

  const auto divide_input = [projection_count = projections.size()](Batch batch, std::size_t, BatchConsumer next) {
    const std::size_t slice_row_count = std::max(batch.row_count, kMinOutputRowCount) / projection_count;
    return consume_in_slices(std::move(batch), std::max<std::size_t>(slice_row_count, 1), next);
  };
  return make_operator(plan, {input}, [=](const Settings& settings) {
    return add_sliced_transform(add_transform(input->open(settings), divide_input), transform, settings);
  });
}

}  // namespace tenon
