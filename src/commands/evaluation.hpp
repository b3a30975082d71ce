#pragma once

#include "commands/session_state.hpp"
#include "plan/statement.hpp"
#include "sql/sql.hpp"

// Parsing, analysis and evaluation that can reference variables.
namespace tenon {

/// Where a statement runs: in a session, or in a block of one of its scripts.
struct StatementScope {
  explicit StatementScope(SessionState& state) : session(state), variables(state.catalog.variables()) {}
  StatementScope(SessionState& state, VariableScope& local_variables) : session(state), variables(local_variables) {}

  SessionState& session;
  VariableScope& variables;
};

/// The result refers to `settings` and to the members of `scope`.
sql::ParseContext make_parse_context(sql::Parameters parameters, const Settings& settings, const StatementScope& scope);
/// Substitutes each ${setting} in `text`, and parses it.
ast::ExprPtr parse_expression(std::string_view text, SessionState& session);

AnalyzedRelationPtr analyze_query(const ast::RelationPtr& query, const StatementScope& scope);
/// Returns the query `SELECT exprs`.
ast::RelationPtr make_select_without_table(ast::Exprs exprs);
/// Returns the only row of `query`, or NULLs if it has none. Throws if it has several.
std::vector<Vector> evaluate_single_row(const Query& query, const Settings& settings);
/// Each of these returns one row.
Vector evaluate_expression(const ast::ExprPtr& expr, const StatementScope& scope);
/// Returns nullopt if `expr` has a subquery or is not deterministic.
std::optional<Vector> evaluate_if_constant(const ast::ExprPtr& expr, const StatementScope& scope);
/// Returns a copy of one row that retains none of the buffers of `vector`.
Vector copy_value(const Vector& vector, std::size_t row);

}  // namespace tenon
