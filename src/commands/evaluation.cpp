#include "commands/evaluation.hpp"

#include <algorithm>

#include "commands/run_query.hpp"
#include "common/errors.hpp"
#include "functions/evaluate.hpp"
#include "sql/variables.hpp"
#include "vector/builder.hpp"

namespace tenon {
namespace {

/// Returns the value of each column if `query` only projects constants over the table with one row.
std::optional<Exprs> find_constant_columns(const Query& query) {
  const auto* project = query.plan->as<plan::Project>();
  const auto* scan = project ? query.plan->input()->as<plan::Scan>() : nullptr;
  if (!scan || scan->table != get_one_row_table()) return std::nullopt;
  Substitution values;
  for (const plan::Assignment& assignment : project->assignments) {
    if (!is_constant(assignment.value)) return std::nullopt;
    values[assignment.column->id] = assignment.value;
  }
  Exprs constants;
  for (const ExprPtr& column : query.columns) constants.push_back(values.at(column->id));
  return constants;
}

/// Only a query gives every now() in it the same value, and runs a UDF in its own context.
bool needs_query(const ExprPtr& value) {
  return value->summary.has_udf ||
         any_subexpression(value, [](const ExprPtr& subexpression) { return subexpression->is_call("now"); });
}

Query analyze_expression(const ast::ExprPtr& expr, const StatementScope& scope) {
  Query query = analyze_query(make_select_without_table({expr}), scope)->to_query();
  if (query.columns.size() != 1)
    throw_error("INVALID_USAGE_OF_STAR_OR_REGEX", "The expression must have 1 value, but has {}.",
                query.columns.size());
  return query;
}

}  // namespace

sql::ParseContext make_parse_context(sql::Parameters parameters, const Settings& settings,
                                     const StatementScope& scope) {
  return {.parameters = std::move(parameters),
          .settings = &settings,
          .evaluate_identifier = [scope](const ast::ExprPtr& expr) { return evaluate_if_constant(expr, scope); }};
}

ast::ExprPtr parse_expression(std::string_view text, SessionState& session) {
  const Settings settings = session.get_settings();
  return sql::parse_expression(sql::substitute_variables(text, settings),
                               make_parse_context({}, settings, StatementScope(session)));
}

AnalyzedRelationPtr analyze_query(const ast::RelationPtr& query, const StatementScope& scope) {
  AnalysisContext context = make_analysis_context(scope.session.catalog);
  context.variables = &scope.variables;
  return analyze(query, context, scope.session.get_settings());
}

ast::RelationPtr make_select_without_table(ast::Exprs exprs) {
  return ast::make_relation(ast::Select{std::move(exprs)}, {ast::make_relation(ast::Values{})});
}

std::vector<Vector> evaluate_single_row(const Query& query, const Settings& settings) {
  std::vector<Vector> values;
  // The counters and conditions of a loop are evaluated without planning a query.
  if (const auto constants = find_constant_columns(query); constants && std::ranges::none_of(*constants, needs_query)) {
    for (const ExprPtr& constant : *constants) values.push_back(copy_value(evaluate_constant(constant), 0));
    return values;
  }
  Query limited = use_cached_results(query);
  limited.plan = make_plan(plan::Limit{.count = 2}, {limited.plan});
  std::vector<Batch> batches = collect_result(limited, settings);
  std::erase_if(batches, [](const Batch& batch) { return batch.row_count == 0; });
  if (count_rows(batches) > 1) throw_error("ROW_SUBQUERY_TOO_MANY_ROWS", "The query must return at most one row.");
  for (std::size_t i = 0; i < query.columns.size(); ++i)
    values.push_back(batches.empty() ? Vector::make_null(query.columns[i]->type, 1)
                                     : copy_value(batches[0].columns[i], 0));
  return values;
}

Vector evaluate_expression(const ast::ExprPtr& expr, const StatementScope& scope) {
  return evaluate_single_row(analyze_expression(expr, scope), scope.session.get_settings())[0];
}

std::optional<Vector> evaluate_if_constant(const ast::ExprPtr& expr, const StatementScope& scope) {
  const Query query = analyze_expression(expr, scope);
  if (!find_constant_columns(query)) return std::nullopt;
  return evaluate_single_row(query, scope.session.get_settings())[0];
}

Vector copy_value(const Vector& vector, std::size_t row) {
  VectorBuilder builder(vector.type, 1);
  builder.append_from(vector, row);
  return builder.finish();
}

}  // namespace tenon
