#pragma once

#include "commands/evaluation.hpp"

// The statements that declare and assign variables, in a session or in a script.
namespace tenon {

void declare_variables(const ast::DeclareVariables& command, const StatementScope& scope);
void set_variables(const ast::SetVariables& command, const StatementScope& scope);
/// Throws unless `name` is a variable.
Variable get_variable(const ast::Names& name, const VariableScope& variables, const Settings& settings);
/// Casts each of `values` to the type of its target. If one cast fails, no variable changes.
void assign_variables(const std::vector<ast::Names>& targets, std::vector<Vector> values, const StatementScope& scope);

/// Returns a context whose parameters are the values of the `arguments` of a USING clause.
sql::ParseContext bind_parameters(const ast::Exprs& arguments, const Settings& settings, const StatementScope& scope);
/// Returns the statement that `command` runs, which is neither an ExecuteImmediate nor a script. It can reference only
/// the session's variables, except that the targets of INTO belong to `scope`.
ast::Statement expand_execute_immediate(const ast::ExecuteImmediate& command, const StatementScope& scope);
/// Substitutes each ${setting} in `text`, parses it, and expands it if it is EXECUTE IMMEDIATE.
ast::Statement prepare_statement(std::string_view text, sql::Parameters parameters, SessionState& session);

}  // namespace tenon
