#include "commands/dml/change_plan.hpp"

#include <algorithm>

#include "functions/cast_expressions.hpp"
#include "functions/functions.hpp"

namespace tenon {
namespace {

ExprPtr make_case(Exprs branches, const ExprPtr& default_value, const Settings& settings) {
  if (branches.empty()) return default_value;
  branches.push_back(default_value);
  return bind_call("when", std::move(branches), settings);
}

/// Returns the index of the first clause of `match_kind` whose condition is true, or else `default_index`.
ExprPtr select_clause(const ResolvedStatement& statement, MatchKind match_kind, const ExprPtr& default_index,
                      const Settings& settings) {
  Exprs branches;
  for (std::size_t i = 0; i < statement.clauses.size(); ++i) {
    const ResolvedClause& clause = statement.clauses[i];
    if (clause.match_kind != match_kind) continue;
    const ExprPtr index = make_int_literal(static_cast<std::int32_t>(i));
    if (!clause.condition) return make_case(std::move(branches), index, settings);
    branches.insert(branches.end(), {clause.condition, index});
  }
  return make_case(std::move(branches), default_index, settings);
}

ExprPtr test_null(const ExprPtr& column, const Settings& settings) {
  return bind_call("isnull", {with_nullability(column, true)}, settings);
}

/// Replaces the MERGE's right join in `rows` with an anti join. One with a contract stays, since that names its sides.
PlanPtr select_unmatched_source_rows(const PlanPtr& rows, const RowTarget& target, const Settings& settings) {
  const auto* join = rows->as<plan::Join>();
  if (!join || !join->origin) {
    std::vector<PlanPtr> inputs = rows->inputs;
    inputs[0] = select_unmatched_source_rows(inputs[0], target, settings);
    return with_inputs(rows, std::move(inputs));
  }
  if (!join->origin->contracts.empty()) return make_filter_plan(rows, {test_null(target.get_row_index(), settings)});
  return make_plan(plan::Join{.type = JoinType::Anti, .conditions = join->conditions}, {rows->right(), rows->left()});
}

/// The result is NULL for an unmatched row that no clause applies to.
ExprPtr make_clause_index(const ResolvedStatement& statement, const RowTarget& target, const Settings& settings) {
  const ExprPtr null_index = make_null_literal(IntegerType);
  if (statement.is_insert_only()) return select_clause(statement, MatchKind::NotMatched, null_index, settings);
  Exprs branches;
  for (const auto& [match_kind, absent_column] : {std::pair(MatchKind::NotMatched, target.get_row_index()),
                                                  std::pair(MatchKind::NotMatchedBySource, statement.source_marker)}) {
    if (!statement.has_clause(match_kind)) continue;
    branches.push_back(test_null(absent_column, settings));
    branches.push_back(select_clause(statement, match_kind, null_index, settings));
  }
  const ExprPtr no_clause = make_int_literal(ChangePlan::kNoClause);
  return make_case(std::move(branches), select_clause(statement, MatchKind::Matched, no_clause, settings), settings);
}

/// Returns the value that the row's clause gives the column. In a row whose clause gives it none, the result is
/// `old_value`, or is arbitrary if that is null.
ExprPtr select_value(const ResolvedStatement& statement, std::size_t column_index, const ExprPtr& clause_index,
                     const ExprPtr& old_value, const Settings& settings) {
  const DataType& type = statement.new_columns[column_index]->type;
  ExprPtr default_value = old_value;
  Exprs branches;
  for (std::size_t i = 0; i < statement.clauses.size(); ++i) {
    if (statement.clauses[i].values.empty()) continue;
    const ExprPtr value = make_implicit_cast(statement.clauses[i].values[column_index], type, settings);
    // A value that is safe to compute for every row needs no branch, and so `SET *` with `INSERT *` copies nothing.
    if (!default_value && !can_fail(value) && !value->summary.has_udf) default_value = value;
    if (default_value && is_same_expr(value, default_value)) continue;
    branches.push_back(bind_call("=", {clause_index, make_int_literal(static_cast<std::int32_t>(i))}, settings));
    branches.push_back(value);
  }
  return make_case(std::move(branches), default_value ? default_value : make_null_literal(type), settings);
}

/// Adds `statement.new_columns` to `rows`. With `keeps_old_values`, they are the old ones in a row with no clause.
PlanPtr add_new_columns(const PlanPtr& rows, const ResolvedStatement& statement, const ExprPtr& clause_index,
                        bool keeps_old_values, const Settings& settings) {
  std::vector<plan::Assignment> assignments;
  for (std::size_t i = 0; i < statement.new_columns.size(); ++i) {
    const ExprPtr& column = statement.new_columns[i];
    const ExprPtr old_value =
        keeps_old_values ? make_implicit_cast(statement.old_values[i], column->type, settings) : nullptr;
    assignments.push_back({column, select_value(statement, i, clause_index, old_value, settings)});
  }
  // Generated columns come last.
  const ColumnSet new_ids = get_column_ids(statement.new_columns);
  std::ranges::stable_partition(
      assignments, [&](const plan::Assignment& assignment) { return !refers_to_any(assignment.value, new_ids); });
  return make_project_plan(rows, std::move(assignments));
}

}  // namespace

Query make_query_of_columns(PlanPtr plan, Exprs columns) {
  StructType schema;
  for (const ExprPtr& column : columns) schema.add(column->name, column->type, column->nullable);
  return {.plan = std::move(plan), .columns = std::move(columns), .schema = std::move(schema)};
}

Query ChangePlan::make_query(const Exprs& values) const {
  Exprs columns{clause_index, file_index, row_index};
  columns.append_range(values);
  return make_query_of_columns(plan, std::move(columns));
}

ChangePlan plan_changes(const ResolvedStatement& statement, const RowTarget& target, const Settings& settings) {
  ChangePlan changes{.plan = statement.rows,
                     .clause_index = make_column("clause_index", IntegerType),
                     .file_index = with_nullability(target.get_file_index(), true),
                     .row_index = with_nullability(target.get_row_index(), true),
                     .new_columns = statement.new_columns,
                     .old_columns = {}};
  if (statement.is_insert_only()) changes.plan = select_unmatched_source_rows(changes.plan, target, settings);
  const ExprPtr clause_index = make_clause_index(statement, target, settings);
  changes.plan = make_project_plan(changes.plan, {{changes.clause_index, clause_index}});
  if (clause_index->nullable)
    changes.plan = make_filter_plan(changes.plan, {bind_call("isnotnull", {changes.clause_index}, settings)});

  std::vector<plan::Assignment> old_values;
  for (std::size_t i = 0; i < statement.new_columns.size(); ++i) {
    const ExprPtr& column =
        changes.old_columns.emplace_back(make_column(statement.new_columns[i]->name, statement.new_columns[i]->type));
    old_values.push_back({column, make_implicit_cast(statement.old_values[i], column->type, settings)});
  }
  changes.plan = add_new_columns(make_project_plan(changes.plan, std::move(old_values)), statement,
                                 changes.clause_index, false, settings);
  return changes;
}

PlanPtr plan_update_in_place(const ResolvedStatement& statement, const RowTarget& target, const Settings& settings) {
  const ExprPtr clause_index = make_column("clause_index", IntegerType, false);
  const ExprPtr value = make_case({make_conjunction(statement.conditions), make_int_literal(0)},
                                  make_int_literal(ChangePlan::kNoClause), settings);
  return add_new_columns(make_project_plan(target.get_relation()->plan, {{clause_index, value}}), statement,
                         clause_index, true, settings);
}

}  // namespace tenon
