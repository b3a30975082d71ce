#pragma once

#include "commands/evaluation.hpp"
#include "commands/statement_results.hpp"

namespace tenon {

using RowCommandPtr = std::shared_ptr<const ast::RowCommand>;

/// As execute_statement, with the variables of `scope`.
StatementResult execute_row_command(const ast::RowCommand& command, const StatementScope& scope);

}  // namespace tenon
