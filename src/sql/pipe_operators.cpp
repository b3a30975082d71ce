#include <algorithm>

#include "sql/parser.hpp"

namespace tenon::sql {
namespace {

/// In the pipe operator AGGREGATE, an integer key is a position in the input, not in the select list.
ast::ExprPtr replace_ordinal(const ast::ExprPtr& key) {
  const auto* literal = key->as<ast::Literal>();
  if (!literal || literal->value.type != TypeId::Integer || literal->value.is_null(0)) return key;
  const auto ordinal = literal->value.at<std::int32_t>(0);
  return ast::make_expr(
      ast::Name{.parts = {std::to_string(ordinal)}, .position = static_cast<std::size_t>(ordinal) - 1});
}

}  // namespace

bool Parser::is_at_pipe_operator() const {
  if (!is_at("|")) return is_at("|>");
  // Before any other word, | is the bitwise OR.
  return is_at_any({"SELECT", "EXTEND", "SET",    "DROP",      "AS",     "WHERE",   "PIVOT",      "UNPIVOT",
                    "INNER",  "CROSS",  "LEFT",   "RIGHT",     "FULL",   "NATURAL", "SEMI",       "ANTI",
                    "ASOF",   "JOIN",   "UNION",  "EXCEPT",    "MINUS",  "ORDER",   "INTERSECT",  "CLUSTER",
                    "SORT",   "LIMIT",  "OFFSET", "AGGREGATE", "WINDOW", "LATERAL", "DISTRIBUTE", "TABLESAMPLE"},
                   1) &&
         is_enabled("spark.sql.parser.singleCharacterPipeOperator.enabled");
}

ast::RelationPtr Parser::parse_pipe_operator(ast::RelationPtr input) {
  advance();
  if (is_at("SELECT")) return parse_select(input);
  if (accept("WHERE")) return ast::make_relation(ast::Filter{parse_expression()}, {input});
  if (accept("DROP"))
    return ast::make_relation(ast::Select{{ast::make_expr(ast::Star{.except = parse_expressions()})}}, {input});
  if (is_at("AS")) return parse_table_alias(input);
  if (accept("EXTEND")) {
    ast::Exprs items = parse_select_items();
    items.insert(items.begin(), ast::make_expr(ast::Star{}));
    return ast::make_relation(ast::Select{std::move(items)}, {input});
  }
  if (accept("SET")) return parse_pipe_set(input);
  if (accept("AGGREGATE")) return parse_pipe_aggregate(input);
  const ast::RelationPtr result = parse_order_and_limit(parse_set_operations(parse_joins(parse_sample(input))), false);
  if (result == input) throw_syntax_error("a pipe operator such as WHERE, SELECT or JOIN");
  return result;
}

ast::RelationPtr Parser::parse_pipe_set(ast::RelationPtr input) {
  do {
    std::string column = parse_name();
    expect("=");
    const ast::ExprPtr item = ast::make_alias(parse_expression(), std::move(column));
    input = ast::make_relation(ast::WithColumns{.items = {item}, .requires_existing = true}, {input});
  } while (accept(","));
  return input;
}

ast::RelationPtr Parser::parse_pipe_aggregate(ast::RelationPtr input) {
  ast::Select aggregate{.items = is_at("GROUP") ? ast::Exprs{} : parse_select_items(), .keys_first = true};
  ast::GroupBy& group = aggregate.group_by.emplace();
  if (accept_all({"GROUP", "BY"})) {
    const Token& start = peek();
    const bool has_sets = is_at("ALL") || (is_at_any({"ROLLUP", "CUBE"}) && is_at("(", 1)) || is_at("SETS", 1);
    if (!has_sets) group.keys = parse_select_items();
    if (has_sets || is_at("SETS") || is_at("SETS", 1)) {
      throw_parse_error(start, "UNSUPPORTED_FEATURE.PIPE_OPERATOR_AGGREGATE_UNSUPPORTED_CASE",
                        "The pipe operator AGGREGATE does not take ALL, ROLLUP, CUBE or GROUPING SETS.");
    }
    if (is_enabled("spark.sql.groupByOrdinal")) std::ranges::transform(group.keys, group.keys.begin(), replace_ordinal);
  }
  return ast::make_relation(std::move(aggregate), {std::move(input)});
}

}  // namespace tenon::sql
