#include "optimizer/rules/domain_source.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "plan/node_exprs.hpp"

namespace tenon {
namespace {

/// A larger plan loses the filters on its subqueries. A smaller one keeps them, as they may guard against errors.
constexpr std::size_t kMaxExactNodeCount = 64;
constexpr std::size_t kMaxNodeCount = 20'000;

std::size_t count_nodes(const Plan& plan) {
  check_stack_depth();
  std::size_t count = 1;
  for (const PlanPtr& input : plan.inputs) count += count_nodes(*input);
  return count;
}

/// Whether `node` keeps every row of its first input, and adds none of `required_columns`.
bool only_adds_unused_columns(const Plan& node, const ColumnSet& required_columns) {
  if (contains_any(required_columns, get_defined_columns(node))) return false;
  const auto* join = node.as<plan::Join>();
  if (!join) return node.as<plan::Window>() != nullptr;
  const bool keeps_rows =
      join->type == JoinType::Single || join->type == JoinType::Mark || join->type == JoinType::Left;
  return keeps_rows && !contains_any(required_columns, get_output_columns(node.right()));
}

PlanPtr prune_plan(const PlanPtr& node, ColumnSet required_columns, bool may_drop_filters) {
  check_stack_depth();
  if (only_adds_unused_columns(*node, required_columns))
    return prune_plan(node->input(), std::move(required_columns), may_drop_filters);
  if (const auto* project = node->as<plan::Project>()) {
    std::vector<plan::Assignment> live_assignments = select_live_assignments(project->assignments, required_columns);
    return make_project_plan(prune_plan(node->input(), std::move(required_columns), may_drop_filters),
                             std::move(live_assignments));
  }
  const auto* filter = node->as<plan::Filter>();
  if (!filter) return node;
  if (!may_drop_filters) required_columns = with_references(std::move(required_columns), filter->conditions);
  PlanPtr input = prune_plan(node->input(), std::move(required_columns), may_drop_filters);
  if (!may_drop_filters) return make_filter_plan(std::move(input), filter->conditions);
  // A condition may be guarded by any before it, so only a prefix is kept.
  const ColumnSet available = get_output_ids(input);
  const auto first_dropped = std::ranges::find_if_not(
      filter->conditions, [&](const ExprPtr& condition) { return refers_only_to(condition, available); });
  return make_filter_plan(std::move(input), {filter->conditions.begin(), first_dropped});
}

}  // namespace

PlanPtr make_domain_source(const PlanPtr& plan, const ColumnSet& columns) {
  PlanPtr source = prune_plan(plan, columns, false);
  if (count_nodes(*source) > kMaxExactNodeCount) source = prune_plan(plan, columns, true);
  if (count_nodes(*source) > kMaxNodeCount) {
    throw_error("FAILED_TO_PARSE_TOO_COMPLEX",
                "A correlated subquery depends on a plan of more than {} nodes. Cache an intermediate result.",
                kMaxNodeCount);
  }
  return source;
}

}  // namespace tenon
