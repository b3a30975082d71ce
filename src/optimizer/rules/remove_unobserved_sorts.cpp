#include <algorithm>

#include "optimizer/rules.hpp"
#include "plan/node_exprs.hpp"

// Spark drops a sort under a join, or under an aggregate that ignores row order, so its keys raise no error there.
namespace tenon {
namespace {

bool ignores_row_order(const plan::Aggregation& call) {
  constexpr std::string_view kAnyType[] = {"bit_and", "bit_or",   "bit_xor", "bool_and", "bool_or",
                                           "count",   "count_if", "max",     "min"};
  constexpr std::string_view kExactTypes[] = {"avg", "mean", "sum"};
  const AggregateFunction& function = call.function;
  return std::ranges::contains(kAnyType, function.name) ||
         (std::ranges::contains(kExactTypes, function.name) && !is_floating(function.args[0]->type));
}

bool ignores_row_order(const Plan& node) {
  if (!has_deterministic_exprs(node)) return false;
  if (const auto* join = node.as<plan::Join>())
    return join->origin && !join->origin->preserves_order && !join->ranks_matches();
  const auto* aggregate = node.as<plan::Aggregate>();
  return aggregate && std::ranges::all_of(aggregate->aggregations,
                                          [](const plan::Aggregation& call) { return ignores_row_order(call); });
}

bool is_row_wise(const Plan& node) {
  return (node.as<plan::Project>() || node.as<plan::Filter>()) && has_deterministic_exprs(node);
}

/// Whether a key can fail, or a computed column that only the keys may need.
bool can_keys_fail(const Plan& sort) {
  const Exprs keys = get_used_exprs(sort);
  if (std::ranges::any_of(keys, can_fail)) return true;
  const ColumnSet key_columns = with_references({}, keys);
  for (const Plan* node = sort.input().get(); is_row_wise(*node); node = node->input().get()) {
    const auto* project = node->as<plan::Project>();
    if (project && std::ranges::any_of(project->assignments, [&](const plan::Assignment& assignment) {
          return key_columns.contains(assignment.column->id) && can_fail(assignment.value);
        }))
      return true;
  }
  return false;
}

PlanPtr remove_sorts(const PlanPtr& node, bool only_if_fallible) {
  const auto* sort = node->as<plan::Sort>();
  if (sort && (!only_if_fallible || can_keys_fail(*node))) return remove_sorts(node->input(), only_if_fallible);
  if (!sort && !is_row_wise(*node)) return node;
  return map_inputs(node, [&](const PlanPtr& input) { return remove_sorts(input, only_if_fallible); });
}

}  // namespace

PlanPtr remove_unobserved_sorts(const PlanPtr& plan, OptimizerContext&) {
  return transform_up(plan, [](const PlanPtr& node) {
    if (!ignores_row_order(*node)) return node;
    // Small joins and grouped aggregates keep the order of their input, so a sort that cannot fail stays under them.
    const auto* aggregate = node->as<plan::Aggregate>();
    const bool only_if_fallible = !aggregate || !aggregate->keys.empty();
    return map_inputs(node, [&](const PlanPtr& input) { return remove_sorts(input, only_if_fallible); });
  });
}

}  // namespace tenon
