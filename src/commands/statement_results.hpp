#pragma once

#include "commands/session_state.hpp"
#include "plan/statement.hpp"
#include "tenon/value.hpp"

namespace tenon {

struct StatementResult {
  StructType schema{};
  std::vector<Row> rows{};
};

// These execute a command, and return its result as the table that Spark SQL returns.
StatementResult execute_statement(const ast::Command& command, SessionState& session);
StatementResult execute_statement(const ast::MetadataCommand& command, const SessionState& session);
StatementResult execute_statement(const ast::CatalogCommand& command, SessionState& session);
StatementResult execute_statement(const ast::TableCommand& command, SessionState& session);
StatementResult execute_statement(const ast::RowCommand& command, SessionState& session);
StatementResult execute_statement(const ast::MaintenanceCommand& command, SessionState& session);

}  // namespace tenon
