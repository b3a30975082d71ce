#pragma once

#include "commands/session_state.hpp"
#include "plan/statement.hpp"

// The steps that the catalog commands and the cache commands share.
namespace tenon {

/// Throws if there is no such view.
View get_view(const TableIdentifier& identifier, const SessionState& session);
/// Throws unless the view lists as many column names as its query has columns.
void check_view_column_count(const TableIdentifier& identifier, std::size_t name_count, std::size_t column_count);
/// Validates the definition in `command`, and returns its view and its analysis. Does not add it to the catalog.
/// `variables` is the innermost scope of the script that has the statement, if there is one.
std::pair<View, AnalyzedRelationPtr> define_view(const ast::CreateView& command, const SessionState& session,
                                                 const VariableScope* variables = nullptr);
void create_view(const ast::CreateView& command, SessionState& session, const VariableScope* variables = nullptr);

}  // namespace tenon
