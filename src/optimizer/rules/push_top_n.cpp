#include <algorithm>

#include "optimizer/rules.hpp"
#include "plan/node_exprs.hpp"

namespace tenon {
namespace {

class TopNPushdown {
 public:
  TopNPushdown(plan::Sort sort, std::size_t row_count, CardinalityEstimator& estimator)
      : sort_(std::move(sort)), row_count_(row_count), estimator_(estimator) {
    for (const SortKey& key : sort_.keys) key_columns_ = with_references(std::move(key_columns_), {key.value});
  }

  /// Returns null if no outer join lies on the way from `plan` to the keys.
  PlanPtr push_into(const PlanPtr& plan) const {
    const std::optional<std::size_t> side = find_preserved_input(plan);
    if (!side) return nullptr;
    std::vector<PlanPtr> inputs = plan->inputs;
    PlanPtr limited = push_into(inputs[*side]);
    if (!limited && plan->as<plan::Join>()) limited = add_top_n(inputs[*side]);
    if (!limited) return nullptr;
    inputs[*side] = limited;
    return with_inputs(plan, std::move(inputs));
  }

 private:
  /// Returns the input that has the keys, if each of its rows gives at least one row of `plan`.
  std::optional<std::size_t> find_preserved_input(const PlanPtr& plan) const {
    const auto* join = plan->as<plan::Join>();
    const bool is_outer_join = join && (join->type == JoinType::Left || join->type == JoinType::Right);
    if ((!is_outer_join && !plan->as<plan::Project>()) || !has_deterministic_exprs(*plan)) return std::nullopt;
    const std::size_t side = join && join->type == JoinType::Right ? 1 : 0;
    const ColumnSet available = get_output_ids(plan->inputs[side]);
    const bool has_keys = std::ranges::all_of(key_columns_, [&](ColumnId id) { return available.contains(id); });
    return has_keys ? std::optional(side) : std::nullopt;
  }

  PlanPtr add_top_n(const PlanPtr& plan) const {
    constexpr double kMinReduction = 16;
    if (estimator_.estimate_row_count(plan) < kMinReduction * static_cast<double>(row_count_)) return nullptr;
    return make_plan(plan::Limit{.count = row_count_}, {make_plan(sort_, {plan})});
  }

  plan::Sort sort_;
  std::size_t row_count_;
  CardinalityEstimator& estimator_;
  ColumnSet key_columns_;
};

}  // namespace

// The first n rows of an outer join, in an order of its preserved side, come from the first n rows of that side.
PlanPtr push_top_n(const PlanPtr& plan, OptimizerContext& context) {
  return transform_up(plan, [&](const PlanPtr& node) {
    const auto* limit = node->as<plan::Limit>();
    const auto* sort = limit && limit->count ? node->input()->as<plan::Sort>() : nullptr;
    if (!sort || !has_deterministic_exprs(*node->input())) return node;
    const PlanPtr limited =
        TopNPushdown(*sort, *limit->count + limit->offset, context.estimator).push_into(node->input()->input());
    return limited ? with_inputs(node, {with_inputs(node->input(), {limited})}) : node;
  });
}

}  // namespace tenon
