#include <utility>
#include "analyzer/resolver.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/functions.hpp"

// A subquery becomes a join with the enclosing query, and a column of that join.
namespace tenon {

ResolvedExpr Resolver::resolve_subquery(const ast::Subquery& subquery, const ast::Exprs& args, bool null_means_false) {
  if (subquery.kind == ast::Subquery::Kind::Table) {
    throw_error("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_TABLE_ARGUMENT",
                "Only a user-defined table function takes a table as an argument.");
  }
  if (!input_.plan && input_.sources.empty()) throw_unsupported_in_clause("a subquery");
  if (!lambda_parameters_.empty()) {
    throw_error("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.HIGHER_ORDER_FUNCTION",
                "A lambda cannot contain a subquery.");
  }
  QueryScope inner = context_;
  inner.outer = this;
  inner.outer_cte_count = inner.ctes.size();
  const AnalyzedRelationPtr query = analyze_operand(subquery.query, inner);
  const std::string correlation_label = "(" + join_strings(std::exchange(correlated_names_, {}), ", ") + ")";
  if (subquery.kind == ast::Subquery::Kind::Exists)
    return {add_mark_join(query->plan, {}), "exists" + correlation_label};
  if (subquery.kind == ast::Subquery::Kind::In) {
    Exprs values;
    std::string label;
    for (const ResolvedExpr& value : resolve_all(args)) {
      values.push_back(is_deterministic(value.value) ? value.value : materialize_expression(value.value));
      label = value.label;
    }
    return {resolve_membership(values, query, null_means_false),
            "(" + label + " IN (listquery" + correlation_label + "))"};
  }
  if (query->visible.size() != 1) {
    throw_error("INVALID_SUBQUERY_EXPRESSION.SCALAR_SUBQUERY_RETURN_MORE_THAN_ONE_OUTPUT_COLUMN",
                "A scalar subquery must give one column, not {}.", query->visible.size());
  }
  // A new column, in case the subquery selects one of the outer query's.
  const ExprPtr value = query->visible[0]->column;
  const ExprPtr result = make_column("subquery", value->type);
  const PlanPtr right = make_project_plan(query->plan, {{result, value}});
  pending_nodes_.push_back(
      {plan::Join{.type = JoinType::Single, .is_correlated = !get_outer_references(right).empty()}, right});
  return {result, "scalarsubquery" + correlation_label};
}

ExprPtr Resolver::add_mark_join(const PlanPtr& right, Exprs conditions) {
  ExprPtr mark = make_column("exists", BooleanType, false);
  pending_nodes_.push_back(
      {plan::Join{JoinType::Mark, std::move(conditions), mark, !get_outer_references(right).empty()}, right});
  return mark;
}

/// TRUE if a row is equal. Otherwise NULL if a row differs only by NULLs on either side. Each case is a separate join,
/// so that the first can use a hash table and the others see only rows with NULLs.
ExprPtr Resolver::resolve_membership(const Exprs& values, const AnalyzedRelationPtr& query, bool null_means_false) {
  if (values.size() != query->visible.size()) {
    throw_error("DATATYPE_MISMATCH.IN_SUBQUERY_LENGTH_MISMATCH", "IN looks for {} values in a subquery of {} columns.",
                values.size(), query->visible.size());
  }
  const auto call = [&](std::string_view name, Exprs args) { return bind_call(name, std::move(args), settings()); };
  const auto make_equalities = [&](const Exprs& candidates) {
    Exprs tests;
    for (std::size_t i = 0; i < values.size(); ++i) tests.push_back(call("in", {values[i], candidates[i]}));
    return tests;
  };
  Exprs outcomes{add_mark_join(query->plan, make_equalities(get_columns(query->visible)))};
  if (null_means_false) return outcomes[0];
  for (const std::size_t side : {1, 0}) {
    const AnalyzedRelationPtr copy = copy_relation(query, context_);
    const Exprs tests = make_equalities(get_columns(copy->visible));
    Exprs null_tests;
    Exprs conditions;
    for (const ExprPtr& test : tests) {
      if (test->args[side]->nullable) null_tests.push_back(call("isnull", {test->args[side]}));
      if (tests.size() > 1) conditions.push_back(call("coalesce", {test, make_boolean_literal(true)}));
    }
    if (null_tests.empty()) continue;
    conditions.insert(conditions.begin(), make_disjunction(std::move(null_tests)));
    outcomes.push_back(
        make_conjunction({add_mark_join(copy->plan, std::move(conditions)), make_null_literal(BooleanType)}));
  }
  return make_disjunction(std::move(outcomes));
}

}  // namespace tenon
