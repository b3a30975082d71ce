#include <algorithm>

#include "common/errors.hpp"
#include "optimizer/column_pruning.hpp"
#include "optimizer/comparisons.hpp"
#include "optimizer/rules.hpp"
#include "optimizer/rules/large_inputs.hpp"
#include "optimizer/unique_keys.hpp"
#include "plan/aggregations.hpp"
#include "plan/node_exprs.hpp"

// Two rules for a join with an input of which no node above reads a column.
namespace tenon {
namespace {

/// What the ancestors of a node observe of its rows.
struct RowDemand {
  ColumnSet columns;
  bool ignores_duplicates = false;
};

/// Returns a replacement for `node`, a join whose input at `unread_index` is not read, or null.
using JoinSimplifier =
    absl::FunctionRef<PlanPtr(const PlanPtr& node, std::size_t unread_index, const RowDemand& demand)>;

bool input_ignores_duplicates(const Plan& node, std::size_t input_index, const RowDemand& demand) {
  if (!has_deterministic_exprs(node)) return false;
  if (const auto* aggregate = node.as<plan::Aggregate>())
    return std::ranges::all_of(aggregate->aggregations, ignores_duplicates);
  if (const auto* join = node.as<plan::Join>()) {
    if (input_index == 1 && !outputs_right(join->type)) return true;
    const bool counts_rows =
        join->type == JoinType::MatchCount || ((join->type == JoinType::Single || join->nearest) && input_index == 1);
    return demand.ignores_duplicates && !counts_rows;
  }
  const bool is_row_wise = node.as<plan::Project>() || node.as<plan::Filter>() || node.as<plan::Union>() ||
                           node.as<plan::Expand>() || node.as<plan::Generate>() || node.as<plan::Sort>();
  return demand.ignores_duplicates && is_row_wise;
}

bool has_referenced_columns(const Plan& node, const std::vector<PlanPtr>& inputs) {
  ColumnSet available = get_column_ids(get_defined_columns(node));
  for (const PlanPtr& input : inputs) available.merge(get_output_ids(input));
  return std::ranges::all_of(get_used_exprs(node),
                             [&](const ExprPtr& expr) { return refers_only_to(expr, available); });
}

PlanPtr simplify_joins(const PlanPtr& node, const RowDemand& demand, JoinSimplifier simplify) {
  check_stack_depth();
  if (node->inputs.empty()) return node;
  if (const auto* join = node->as<plan::Join>(); join && outputs_right(join->type) && has_deterministic_exprs(*node)) {
    for (const std::size_t input_index : {1, 0}) {
      if (contains_any(demand.columns, get_output_columns(node->inputs[input_index]))) continue;
      if (const PlanPtr simplified = simplify(node, input_index, demand))
        return simplify_joins(simplified, demand, simplify);
    }
  }
  // Copies of a subplan are computed once only if they stay equal, so nodes are pruned only where it is necessary.
  const PlanPtr pruned = node->as<plan::Aggregate>() ? node : prune_unused_columns(node, demand.columns);
  RowDemand input_demand{.columns = get_required_input_columns(*pruned, demand.columns)};
  std::vector<PlanPtr> inputs;
  for (const PlanPtr& input : node->inputs) {
    input_demand.ignores_duplicates = input_ignores_duplicates(*node, inputs.size(), demand);
    inputs.push_back(simplify_joins(input, input_demand, simplify));
  }
  if (inputs == node->inputs) return node;
  return with_inputs(has_referenced_columns(*node, inputs) ? node : pruned, inputs);
}

bool contains_join(const PlanPtr& node) {
  check_stack_depth();
  return node->as<plan::Join>() || std::ranges::any_of(node->inputs, contains_join);
}

PlanPtr simplify_joins(const PlanPtr& plan, const OptimizerContext& context, JoinSimplifier simplify) {
  if (plan->depth > kMaxCostedDepth || !contains_join(plan)) return plan;
  return simplify_joins(plan, RowDemand{.columns = context.output_columns}, simplify);
}

}  // namespace

// An outer join only repeats the rows of its preserved input, which it cannot do if the other input is unique.
PlanPtr remove_redundant_joins(const PlanPtr& plan, OptimizerContext& context) {
  return simplify_joins(plan, context, [](const PlanPtr& node, std::size_t unread_index, const RowDemand& demand) {
    const plan::Join& join = *node->as<plan::Join>();
    const bool is_redundant = join.type == (unread_index == 1 ? JoinType::Left : JoinType::Right) &&
                              (demand.ignores_duplicates || join.as_of || matches_at_most_once(*node, unread_index));
    const bool defines_order = unread_index == 0 && join.origin && join.origin->preserves_order;
    return is_redundant && !defines_order ? node->inputs[1 - unread_index] : nullptr;
  });
}

// Where duplicates are ignored, an inner join only tests whether a row has a match.
PlanPtr convert_to_semi_joins(const PlanPtr& plan, OptimizerContext& context) {
  const auto convert = [&](const PlanPtr& node, std::size_t unread_index, const RowDemand& demand) -> PlanPtr {
    const plan::Join& join = *node->as<plan::Join>();
    if (join.type != JoinType::Inner || !demand.ignores_duplicates || (join.origin && join.origin->preserves_order) ||
        !is_large_join(node, context))
      return nullptr;
    const PlanPtr& read_input = node->inputs[1 - unread_index];
    const PlanPtr& unread_input = node->inputs[unread_index];
    // A semi join with an inequality builds its right input, even if that is the larger.
    const double unread_row_count = context.estimator.estimate_row_count(unread_input);
    if (!std::ranges::all_of(join.conditions, is_equality) &&
        unread_row_count > context.estimator.estimate_row_count(read_input) &&
        unread_row_count > context.estimator.estimate_row_count(node))
      return nullptr;
    return make_plan(plan::Join{.type = JoinType::Semi, .conditions = join.conditions}, {read_input, unread_input});
  };
  return simplify_joins(plan, context, convert);
}

}  // namespace tenon
