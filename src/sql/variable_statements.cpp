#include "sql/parser.hpp"

// DECLARE, SET VARIABLE and EXECUTE IMMEDIATE.
namespace tenon::sql {

bool Parser::accept_variable_keyword() {
  const bool precedes_target = (is_at_name(1) && !is_at("DEFAULT", 1)) || is_at("(", 1);
  return precedes_target && accept_any({"VARIABLE", "VAR"});
}

ast::DeclareVariables Parser::parse_declare_statement() {
  const bool replaces_existing = accept_all({"OR", "REPLACE"});
  accept_variable_keyword();
  const Token& start = peek();
  if (is_at("IF") && is_at("NOT", 1)) throw_syntax_error("a name");
  if (is_at("CURSOR", 1) || is_at("CURSOR", 2))
    throw_parse_error(start, "CURSOR_OUTSIDE_SCRIPT", "A cursor can only be declared within BEGIN ... END.");
  std::vector<ast::Names> names = parse_comma_separated(&Parser::parse_qualified_name);
  std::optional<DataType> type;
  if (!is_at_any({"DEFAULT", "="}) && !is_at_statement_end()) type = parse_data_type();
  const bool has_default = accept_any({"DEFAULT", "="});
  if (!type && !has_default) {
    throw_parse_error(start, "INVALID_SQL_SYNTAX.VARIABLE_TYPE_OR_DEFAULT_REQUIRED",
                      "A variable needs a data type or a default value.");
  }
  const ast::ExprPtr value = has_default ? parse_expression() : ast::make_literal(Vector::make_null(NullType, 1));
  return {.names = std::move(names),
          .replaces_existing = replaces_existing,
          .default_value = type ? ast::make_expr(ast::Cast{*type}, {value}) : value};
}

ast::SetVariables Parser::parse_variable_assignments() {
  std::vector<ast::Names> targets;
  if (accept("(")) {
    targets = parse_comma_separated(&Parser::parse_qualified_name);
    expect(")");
    expect("=");
    return {.targets = std::move(targets), .source = parse_parenthesized(&Parser::parse_query)};
  }
  ast::Exprs values;
  do {
    targets.push_back(parse_qualified_name());
    expect("=");
    values.push_back(parse_expression());
  } while (accept(","));
  return {.targets = std::move(targets), .source = std::move(values)};
}

bool Parser::is_at_parenthesized_arguments() const {
  return is_at("(") && is_at_statement_end(get_lookahead_after_parentheses(0)) && !is_at_parenthesized_query();
}

ast::ExecuteImmediate Parser::parse_execute_immediate() {
  ast::ExecuteImmediate statement{.text = parse_expression()};
  if (accept("INTO")) statement.targets = parse_comma_separated(&Parser::parse_qualified_name);
  if (accept("USING")) {
    statement.arguments =
        is_at_parenthesized_arguments() ? parse_parenthesized(&Parser::parse_select_items) : parse_select_items();
  }
  return statement;
}

ast::Statement Parser::parse_script_statement() {
  if (!accept("SET")) return parse_statement();
  return parse_variable_assignments();
}

}  // namespace tenon::sql
