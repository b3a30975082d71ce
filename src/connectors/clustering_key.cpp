#include "connectors/clustering_key.hpp"

#include <algorithm>
#include <numeric>

#include "vector/builder.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"
#include "vector/values.hpp"

namespace tenon {
namespace {

constexpr int kCoordinateBitCount = 10;
constexpr std::size_t kCoordinateCount = std::size_t{1} << kCoordinateBitCount;
constexpr double kClusteringSampleSize = 20 * kCoordinateCount;

/// Returns the expression that maps `column` to its quantile among the values of `sample`, which is not empty.
ast::ExprPtr make_curve_coordinate(const ast::ExprPtr& column, const Vector& sample) {
  std::vector<std::size_t> order(sample.size);
  std::ranges::iota(order, 0);
  const auto is_before = [&](std::size_t left, std::size_t right) {
    return compare_values(sample, left, sample, right) < 0;
  };
  std::ranges::sort(order, is_before);

  // Each bound is the greatest value of its coordinate. Equal values take the middle of the quantiles that they span.
  VectorBuilder bounds(DataType::array(sample.type));
  VectorBuilder coordinates(DataType::array(IntegerType, false));
  const std::size_t step = std::max<std::size_t>(order.size() / kCoordinateCount, 1);
  for (auto begin = order.begin(); begin != order.end();) {
    const std::size_t bound_row = begin[std::min<std::ptrdiff_t>(step, order.end() - begin) - 1];
    const auto end = std::upper_bound(begin, order.end(), bound_row, is_before);
    const auto middle = static_cast<std::size_t>(begin - order.begin() + (end - begin) / 2);
    bounds.child(0).append_from(sample, bound_row);
    coordinates.child(0).append(static_cast<std::int32_t>(middle * kCoordinateCount / order.size()));
    begin = end;
  }
  coordinates.child(0).append(static_cast<std::int32_t>(kCoordinateCount - 1));
  bounds.finish_nested_value();
  coordinates.finish_nested_value();
  const auto to_literal = [](const VectorBuilder& array) { return ast::make_literal(array.finish().repeat_row(0, 1)); };
  return ast::make_call("get", {to_literal(coordinates), ast::make_call("(range_id)", {column, to_literal(bounds)})});
}

}  // namespace

ast::ExprPtr make_clustering_key(const ast::RelationPtr& rows, double row_count, const ast::Exprs& columns,
                                 SpaceFillingCurve curve, const QueryRunner& runner) {
  if (columns.size() == 1) return columns[0];
  const ast::ExprPtr fraction =
      ast::make_literal(make_constant_vector(kClusteringSampleSize / std::max(row_count, 1.0)));
  const ast::ExprPtr is_sampled = ast::make_call("<", {ast::make_call("rand", {ast::make_int_literal(0)}), fraction});
  const std::vector<Batch> batches = runner.collect(
      ast::make_relation(ast::Select{.items = columns}, {ast::make_relation(ast::Filter{is_sampled}, {rows})}));
  if (count_rows(batches) == 0) return columns[0];
  const Batch sample = concat(batches);
  ast::Exprs args{ast::make_int_literal(kCoordinateBitCount)};
  for (std::size_t i = 0; i < columns.size(); ++i) args.push_back(make_curve_coordinate(columns[i], sample.columns[i]));
  return ast::make_call(curve == SpaceFillingCurve::Hilbert ? "(hilbert_index)" : "(z_order_index)", std::move(args));
}

}  // namespace tenon
