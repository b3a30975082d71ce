#include <algorithm>

#include "optimizer/rules.hpp"

namespace tenon {

// If every aggregate is DISTINCT over the same arguments, groups by those arguments first. All threads then share the
// deduplication, even for a single group.
PlanPtr split_distinct_aggregates(const PlanPtr& plan, OptimizerContext&) {
  return transform_up(plan, [](const PlanPtr& node) {
    const auto* aggregate = node->as<plan::Aggregate>();
    if (!aggregate || aggregate->aggregations.empty()) return node;
    const Exprs& args = aggregate->aggregations[0].function.args;
    const auto is_distinct_on_args = [&](const plan::Aggregation& call) {
      return call.distinct && !call.filter && std::ranges::equal(call.function.args, args, is_same_expr);
    };
    if (!std::ranges::all_of(aggregate->aggregations, is_distinct_on_args)) return node;
    plan::Aggregate inner{aggregate->keys};
    std::vector<plan::Assignment> values;
    Exprs columns;
    for (const ExprPtr& arg : args) {
      columns.push_back(make_column("distinct", arg->type, arg->nullable));
      values.push_back({columns.back(), arg});
      inner.keys.push_back(columns.back());
    }
    plan::Aggregate outer = *aggregate;
    for (plan::Aggregation& call : outer.aggregations) {
      call.distinct = false;
      call.function.args = columns;
    }
    return make_plan(std::move(outer),
                     {make_plan(std::move(inner), {make_project_plan(node->input(), std::move(values))})});
  });
}

}  // namespace tenon
