#include <algorithm>

#include "optimizer/comparisons.hpp"
#include "optimizer/rules.hpp"
#include "plan/node_exprs.hpp"

// A left join followed by `WHERE r.k IS NULL` is an anti join, if the join's conditions are never true for a NULL r.k.
namespace tenon {
namespace {

PlanPtr convert_to_anti_join(const PlanPtr& node) {
  const auto* filter = node->as<plan::Filter>();
  const auto* join = filter ? node->input()->as<plan::Join>() : nullptr;
  if (!join || join->type != JoinType::Left || join->ranks_matches() || !has_deterministic_exprs(*node)) return node;
  const Exprs right_columns = get_output_columns(node->input()->right());
  const auto rejects_matches = [&](const ExprPtr& test) {
    if (!test->is_call("isnull") || !test->args[0]->is_column()) return false;
    const ColumnSet tested_column{test->args[0]->id};
    return contains_any(tested_column, right_columns) &&
           std::ranges::any_of(join->conditions,
                               [&](const ExprPtr& condition) { return rejects_nulls(condition, tested_column); });
  };
  Exprs conditions = filter->conditions;
  if (std::erase_if(conditions, rejects_matches) == 0) return node;

  plan::Join anti_join = *join;
  anti_join.type = JoinType::Anti;
  std::vector<plan::Assignment> nulls;
  for (const ExprPtr& column : right_columns)
    nulls.push_back({with_nullability(column, true), make_null_literal(column->type)});
  // The projection takes over the ids of the right columns, so the right input gets new ones.
  Substitution new_columns;
  const PlanPtr right = copy_with_new_ids(node->input()->right(), new_columns);
  for (ExprPtr& condition : anti_join.conditions) condition = substitute(condition, new_columns);
  const PlanPtr joined = make_plan(std::move(anti_join), {node->input()->left(), right});
  return make_filter_plan(make_project_plan(joined, std::move(nulls)), conditions);
}

}  // namespace

PlanPtr convert_to_anti_joins(const PlanPtr& plan, OptimizerContext&) {
  return transform_up(plan, convert_to_anti_join);
}

}  // namespace tenon
