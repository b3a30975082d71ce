#include <fmt/format.h>

#include "sql/parser.hpp"

// TABLE(...) as the argument of a table function.
namespace tenon::sql {

bool Parser::is_at_table_argument() const {
  return is_at("TABLE") && (is_at("(", 1) || (is_at_name(1) && is_at_any({",", ")"}, 2) && !is_at("NULL", 1)));
}

ast::ExprPtr Parser::parse_table_argument() {
  const Token& start = advance();
  if (!is_at("(")) {
    throw_parse_error(start, "INVALID_SQL_SYNTAX.INVALID_TABLE_FUNCTION_IDENTIFIER_ARGUMENT_MISSING_PARENTHESES",
                      fmt::format("A table argument needs parentheses: TABLE({}).", parse_name()));
  }
  ast::Subquery table{ast::Subquery::Kind::Table};
  table.query = is_at_query(1) || is_at("(", 1)
                    ? parse_parenthesized(&Parser::parse_query)
                    : ast::make_relation(ast::TableName{parse_parenthesized(&Parser::parse_qualified_name)});
  ast::Exprs keys;
  table.is_single_partition = accept_all({"WITH", "SINGLE", "PARTITION"});
  if (!table.is_single_partition && (accept_all({"PARTITION", "BY"}) || accept_all({"DISTRIBUTE", "BY"})))
    keys = parse_table_argument_keys("PARTITION BY", &Parser::parse_expression);
  const bool is_partitioned = table.is_single_partition || !keys.empty();
  if (is_partitioned && (accept_all({"ORDER", "BY"}) || accept_all({"SORT", "BY"})))
    keys.append_range(parse_table_argument_keys("ORDER BY", &Parser::parse_sort_item));
  return ast::make_expr(std::move(table), std::move(keys));
}

/// A comma after a key would be ambiguous, so several keys need parentheses, and only named arguments can follow one
/// that has none.
ast::Exprs Parser::parse_table_argument_keys(std::string_view clause, ast::ExprPtr (Parser::*parse_key)()) {
  if (is_at("(") && !is_at_parenthesized_query() &&
      is_at_any({",", ")", "ORDER", "SORT"}, get_lookahead_after_parentheses(0))) {
    expect("(");
    ast::Exprs keys = parse_comma_separated(parse_key);
    expect(")");
    return keys;
  }
  ast::Exprs keys{(this->*parse_key)()};
  if (is_at(",") && !is_at("=>", 2) && !is_at("TABLE", 1)) {
    throw_parse_error(peek(), "INVALID_SQL_SYNTAX.INVALID_TABLE_FUNCTION_TABLE_ARGUMENT_PARTITIONING",
                      fmt::format("The keys of {0} need parentheses if a comma follows: {0} (a, b).", clause));
  }
  return keys;
}

}  // namespace tenon::sql
