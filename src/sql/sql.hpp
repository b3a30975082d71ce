#pragma once

#include <map>

#include "plan/statement.hpp"

// Parses Spark SQL text into unresolved trees. A syntax error has its line and position.
namespace tenon::sql {

/// Values for `:name`. The nth `?` has the name "n", counting from 0.
using Parameters = std::map<std::string, ast::ExprPtr>;

/// What a syntax tree depends on besides its text.
struct ParseContext {
  Parameters parameters{};
  /// Some of the values in `parameters` have only a position, which makes a marker `:name` an error.
  bool has_unnamed_parameters = false;
  /// Null for the defaults.
  const Settings* settings = nullptr;
  /// Returns the value of the argument of IDENTIFIER, or nullopt if it is not constant. If this is null, the argument
  /// must be a string literal or a concatenation of them.
  std::function<std::optional<Vector>(const ast::ExprPtr&)> evaluate_identifier{};
};

ast::Statement parse_statement(std::string_view text, const ParseContext& context = {});
/// Parses `text` before the variables that it may name have values. The result has a placeholder for each IDENTIFIER
/// that needs one, so only the kind of the statement is reliable.
ast::Statement check_statement_syntax(std::string_view text, const Settings& settings);
/// Parses an item of a select list, so `*` and aliases are allowed.
ast::ExprPtr parse_expression(std::string_view text, const ParseContext& context = {});
/// Parses a multipart name. A part that is not a plain identifier must be in backquotes.
TableIdentifier parse_table_identifier(std::string_view text);

/// Parses a column name of the DataFrame API: dots outside backquotes separate parts, and the last may be `*`.
ast::ExprPtr parse_column_name(std::string_view name, const AnalyzedRelationPtr& dataframe = nullptr);

/// Splits `script` at the semicolons outside BEGIN ... END. Each statement is padded with line breaks, so errors have
/// the script's line numbers.
std::vector<std::string> split_statements(std::string_view script);
/// Returns whether the last token of `script` is a semicolon that ends a statement, as opposed to one in an open quote,
/// comment or block.
bool ends_with_complete_statement(std::string_view script);

}  // namespace tenon::sql
