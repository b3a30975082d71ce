#pragma once

#include "commands/dml/resolved_statement.hpp"

namespace tenon {

/// Evaluates a statement's clauses. It has a row for each match, and for each unmatched row that a clause applies to.
struct ChangePlan {
  /// The `clause_index` of a match that no clause applies to.
  static constexpr std::int32_t kNoClause = -1;

  /// The columns are `clause_index`, `file_index` and `row_index`, and then `values`.
  Query make_query(const Exprs& values) const;

  PlanPtr plan;
  /// An INT index into ResolvedStatement::clauses.
  ExprPtr clause_index;
  /// These two are NULL for an inserted row.
  ExprPtr file_index;
  ExprPtr row_index;
  /// One for each column of the table. The new values of a row that is neither updated nor inserted are arbitrary.
  Exprs new_columns;
  Exprs old_columns;
};

ChangePlan plan_changes(const ResolvedStatement& statement, const RowTarget& target, const Settings& settings);
/// For a recomputable UPDATE: returns every row of the target, updated or not, in ResolvedStatement::new_columns.
PlanPtr plan_update_in_place(const ResolvedStatement& statement, const RowTarget& target, const Settings& settings);

/// Returns a query whose fields have the names and types of `columns`.
Query make_query_of_columns(PlanPtr plan, Exprs columns);

}  // namespace tenon
