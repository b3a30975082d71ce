#include <fmt/format.h>

#include <algorithm>

#include "common/number_parsing.hpp"
#include "common/strings.hpp"
#include "plan/cross_join.hpp"
#include "plan/nearest_join.hpp"
#include "sql/parser.hpp"
#include "vector/text/parse.hpp"

namespace tenon::sql {

ast::RelationPtr Parser::parse_from_clause() {
  accept("LATERAL");
  ast::RelationPtr from = parse_joins(parse_table());
  while (accept(",")) {
    // As in Spark, the left input of a join after a comma includes every table before the comma.
    const bool is_lateral = accept("LATERAL");
    const ast::Join comma_join{.lateral = is_lateral};
    if (context_.settings && context_.settings->ansi && is_enabled("spark.sql.ansi.relationPrecedence")) {
      from = ast::make_relation(comma_join, {from, parse_joins(parse_table())});
    } else {
      from = parse_joins(ast::make_relation(comma_join, {from, parse_table()}));
    }
  }
  while (accept_all({"LATERAL", "VIEW"})) from = parse_lateral_view(from);
  return from;
}

std::optional<JoinType> Parser::parse_join_keywords(bool& is_as_of) {
  // ASOF may precede or follow the join type.
  is_as_of = is_at_as_of_join() && accept("ASOF");
  const bool is_cross = is_at("CROSS");
  JoinType type = JoinType::Inner;
  if (accept("SEMI") || accept_all({"LEFT", "SEMI"})) {
    type = JoinType::Semi;
  } else if (accept("ANTI") || accept_all({"LEFT", "ANTI"})) {
    type = JoinType::Anti;
  } else if (is_at_any({"LEFT", "RIGHT", "FULL"})) {
    type = parse_join_type(advance().value);
    accept("OUTER");
  } else if (!accept_any({"INNER", "CROSS"}) && !is_at("JOIN")) {
    return std::nullopt;
  }
  if (!is_as_of && !is_cross && (type == JoinType::Inner || type == JoinType::Left)) is_as_of = accept("ASOF");
  expect("JOIN");
  return type;
}

bool Parser::is_at_as_of_join() const { return is_at("ASOF") && is_at_any({"JOIN", "LEFT", "INNER"}, 1); }

ast::AsOf Parser::parse_match_condition() {
  constexpr std::string_view kInequalities[] = {">=", ">", "<=", "<"};
  if (!accept_all({"MATCH_CONDITION", "("})) return {};

  const Token& start = peek();
  const ast::ExprPtr condition = parse_expression();
  ast::AsOf as_of{.is_match_condition = true};
  if (accept("NEAREST")) {
    as_of.left_time = condition;
    as_of.right_time = parse_binary_expression(kAboveComparisonPrecedence);
    as_of.direction = AsOfDirection::Nearest;
  } else if (const auto* call = condition->as<ast::Call>(); call && std::ranges::contains(kInequalities, call->name)) {
    as_of.left_time = condition->args[0];
    as_of.right_time = condition->args[1];
    as_of.direction = call->name[0] == '>' ? AsOfDirection::Backward : AsOfDirection::Forward;
    as_of.allows_equal = call->name.size() > 1;
  } else {
    throw_parse_error(start, "ASOF_JOIN_MATCH_CONDITION_INVALID_OPERATOR",
                      "MATCH_CONDITION takes one comparison, by >=, >, <=, < or NEAREST. Put other conditions in ON.");
  }
  if (accept("WITHIN")) as_of.tolerance = parse_binary_expression();
  expect(")");
  return as_of;
}

bool Parser::is_at_nearest_clause() const { return is_at_any({"APPROX", "EXACT"}) && is_at("NEAREST", 1); }

/// APPROX permits an approximate result. Both modes give the exact one.
ast::Nearest Parser::parse_nearest_clause() {
  advance();
  expect("NEAREST");
  ast::Nearest nearest;
  if (peek().kind == Token::Kind::Number && std::ranges::all_of(peek().text, is_digit)) {
    const Token& token = advance();
    const std::int64_t match_count = parse_integer(token.text).value_or(0);
    if (match_count < 1 || match_count > ast::kMaxNearestMatchCount) {
      throw_parse_error(token, "NEAREST_BY_JOIN.NUM_RESULTS_OUT_OF_RANGE",
                        fmt::format("The number after NEAREST must be from 1 to {}.", ast::kMaxNearestMatchCount));
    }
    nearest.match_count = static_cast<std::size_t>(match_count);
  }
  expect("BY");
  nearest.is_similarity = accept("SIMILARITY");
  if (!nearest.is_similarity && !accept("DISTANCE")) throw_syntax_error("DISTANCE or SIMILARITY");
  nearest.ranking = parse_expression();
  return nearest;
}

ast::RelationPtr Parser::parse_joins(ast::RelationPtr left) {
  while (true) {
    if (accept("PIVOT")) left = parse_table_alias(parse_pivot(left));
    if (accept("UNPIVOT")) left = parse_table_alias(parse_unpivot(left));
    const Token& start = peek();
    ast::Join join{.natural = accept("NATURAL")};
    const bool is_cross = is_at("CROSS");
    bool is_as_of = false;
    const auto type = parse_join_keywords(is_as_of);
    if (!type && join.natural) throw_syntax_error("'JOIN'");
    if (is_as_of && join.natural) throw_parse_error(start, "PARSE_SYNTAX_ERROR", "An ASOF join cannot be NATURAL.");
    if (!type) return left;
    join.type = *type;
    join.lateral = !is_as_of && accept("LATERAL");
    if (join.natural && (is_cross || join.lateral)) {
      throw_parse_error(start, "INCOMPATIBLE_JOIN_TYPES", "A NATURAL join cannot also be CROSS or LATERAL.");
    }
    if (join.lateral && join.type != JoinType::Inner && join.type != JoinType::Left) {
      throw_parse_error(start, "INVALID_LATERAL_JOIN_TYPE", "A LATERAL join must be INNER, CROSS or LEFT OUTER.");
    }
    ast::RelationPtr right = parse_table();
    if (is_as_of) join.as_of = parse_match_condition();
    if (!join.natural && !is_as_of && is_at_nearest_clause()) {
      if (join.lateral)
        throw_parse_error(start, "UNSUPPORTED_FEATURE.LATERAL_JOIN_NEAREST_BY", "A nearest join cannot be LATERAL.");
      if (is_cross || (join.type != JoinType::Inner && join.type != JoinType::Left))
        throw_parse_error(start, "NEAREST_BY_JOIN.UNSUPPORTED_JOIN_TYPE",
                          "A nearest join must be INNER or LEFT OUTER.");
      join.nearest = parse_nearest_clause();
    } else if (!join.natural && accept("ON")) {
      join.condition = parse_expression();
    } else if (!join.natural && accept("USING")) {
      if (join.lateral)
        throw_parse_error(start, "UNSUPPORTED_FEATURE.LATERAL_JOIN_USING", "A LATERAL join takes ON, not USING.");
      join.using_columns = parse_name_list();
    }
    if (is_cross) join = ast::make_cross_join(std::move(join));
    left = ast::make_relation(std::move(join), {left, std::move(right)});
  }
}

ast::RelationPtr Parser::parse_table() {
  check_stack_depth();
  ast::RelationPtr result;
  if (is_at_parenthesized_query()) {
    result = ast::make_relation(ast::SubqueryAlias{}, {parse_parenthesized(&Parser::parse_query)});
  } else if (is_at("(")) {
    result = parse_parenthesized(&Parser::parse_from_clause);
  } else if (is_at("VALUES") && is_at_query()) {
    result = parse_values();
  } else if (accept_all({"JSON_TABLE", "("})) {
    result = parse_json_table();
  } else if (peek().kind == Token::Kind::String) {
    result = ast::make_relation(ast::TableName{{kDetectedFormatNamespace, parse_string_literal()}});
  } else if (is_at("UNNEST") && is_at("(", 1)) {
    result = parse_unnest();
  } else if (is_at_function_call()) {
    result = ast::make_relation(ast::TableFunction{parse_function_call()});
  } else {
    if (!is_at_name()) throw_syntax_error("a table");
    result = parse_table_reference();
  }
  return parse_table_alias(parse_sample(result));
}

ast::RelationPtr Parser::parse_values() {
  expect("VALUES");
  ast::Values values;
  // In FROM VALUES (1), LATERAL ..., the comma separates two tables.
  const auto is_at_next_row = [&] {
    return is_at(",") && !is_at("LATERAL", 1) && !is_at_parenthesized_query(1) &&
           !(is_at("VALUES", 1) && is_at_query(1));
  };
  do {
    const ast::ExprPtr row = parse_expression();
    const auto* call = row->as<ast::Call>();
    values.rows.push_back(call && (call->name == ast::kRowConstructorName || call->name == "struct") ? row->args
                                                                                                     : ast::Exprs{row});
  } while (is_at_next_row() && accept(","));
  return ast::make_relation(std::move(values));
}

ast::RelationPtr Parser::parse_unnest() {
  expect("UNNEST");
  ast::Exprs arrays = parse_parenthesized(&Parser::parse_expressions);
  const char* name = accept_all({"WITH", "ORDINALITY"}) ? ast::kUnnestWithOrdinalityName : ast::kUnnestName;
  return ast::make_relation(ast::TableFunction{ast::make_call(name, std::move(arrays))});
}

ast::RelationPtr Parser::parse_sample(ast::RelationPtr input) {
  if (!accept_all({"TABLESAMPLE", "("}) && !accept_all({"TABLESAMPLE", "BERNOULLI", "("})) return input;
  const bool has_row_count = is_at("ROWS", tokens_[position_ - 1].closing_index - position_ - 1);
  const ast::ExprPtr amount = has_row_count ? parse_expression() : parse_sample_fraction();
  if (has_row_count) expect("ROWS");
  expect(")");
  ast::Exprs seed = accept("REPEATABLE") ? parse_parenthesized(&Parser::parse_expressions) : ast::Exprs{};
  if (has_row_count) return ast::make_relation(ast::Limit{amount}, {input});
  return ast::make_relation(ast::Filter{ast::make_call("<", {ast::make_call("rand", std::move(seed)), amount})},
                            {input});
}

ast::ExprPtr Parser::parse_sample_fraction() {
  constexpr double kPercentPerUnit = 100;
  const Token& start = peek();
  double fraction = 0;
  if (accept("BUCKET")) {
    fraction = parse_int32();
    if (!accept_all({"OUT", "OF"})) throw_syntax_error("OUT OF");
    fraction /= parse_int32();
  } else {
    const double sign = accept("-") ? -1 : 1;
    const auto percent = peek().kind == Token::Kind::Number ? parse_floating<double>(peek().text) : std::nullopt;
    if (percent) advance();
    fraction = sign * (percent ? *percent : parse_int32()) / kPercentPerUnit;
    if (!accept("PERCENT")) throw_syntax_error("PERCENT or ROWS");
  }
  if (!(fraction >= 0 && fraction <= 1)) {
    throw_parse_error(start, "INVALID_TABLESAMPLE_FRACTION",
                      fmt::format("The fraction of TABLESAMPLE must be from 0 to 1, but is {}.", fraction));
  }
  return ast::make_literal(Vector::make_scalar(DoubleType, fraction));
}

bool Parser::is_at_alias() const {
  if (is_at_as_of_join() || is_at_nearest_clause() || (is_at("MATCH_CONDITION") && is_at("(", 1))) return false;
  if (is_at_any({"GROUP", "ORDER", "SORT", "CLUSTER", "DISTRIBUTE"})) return !is_at("BY", 1);
  if (is_at("QUALIFY")) return is_at_statement_end(1) || is_at_any({",", ")", "FROM", "WHERE", "JOIN", "ON"}, 1);
  if ((is_in_for_query_ && is_at("DO")) || is_at_insert()) return false;
  return is_at_name() &&
         !is_at_any({"FROM",    "WHERE", "HAVING", "WINDOW",  "LIMIT", "OFFSET",  "UNION", "INTERSECT", "EXCEPT",
                     "MINUS",   "JOIN",  "INNER",  "CROSS",   "LEFT",  "RIGHT",   "FULL",  "SEMI",      "ANTI",
                     "NATURAL", "ON",    "USING",  "LATERAL", "PIVOT", "UNPIVOT", "FOR",   "SELECT"});
}

ast::RelationPtr Parser::parse_table_alias(ast::RelationPtr input) {
  if (!accept("AS") && !is_at_alias()) return input;
  ast::SubqueryAlias alias{parse_name()};
  if (is_at("(")) alias.columns = parse_name_list();
  return ast::make_relation(std::move(alias), {std::move(input)});
}

ast::RelationPtr Parser::parse_lateral_view(ast::RelationPtr input) {
  const bool is_outer = accept("OUTER");
  ast::LateralView view{parse_function_call(), is_outer, is_at("AS") ? "" : parse_name(), {}};
  if (accept("AS") || is_at_alias()) view.columns = parse_comma_separated(&Parser::parse_name);
  return ast::make_relation(std::move(view), {std::move(input)});
}

ast::Exprs Parser::parse_column_or_list() {
  return is_at("(") ? parse_parenthesized(&Parser::parse_expressions)
                    : ast::Exprs{ast::make_expr(ast::Name{parse_qualified_name()})};
}

ast::RelationPtr Parser::parse_pivot(ast::RelationPtr input) {
  expect("(");
  ast::Pivot pivot;
  pivot.aggregates = parse_select_items();
  expect("FOR");
  pivot.columns = parse_column_or_list();
  expect("IN");
  pivot.values = parse_parenthesized(&Parser::parse_select_items);
  expect(")");
  return ast::make_relation(std::move(pivot), {std::move(input)});
}

ast::RelationPtr Parser::parse_unpivot(ast::RelationPtr input) {
  ast::Unpivot unpivot;
  unpivot.keep_nulls = !accept_all({"EXCLUDE", "NULLS"}) && accept_all({"INCLUDE", "NULLS"});
  expect("(");
  unpivot.value_columns = is_at("(") ? parse_name_list() : ast::Names{parse_name()};
  expect("FOR");
  unpivot.label_column = parse_name();
  expect("IN");
  expect("(");
  do {
    ast::Exprs columns = parse_column_or_list();
    unpivot.groups.emplace_back(accept("AS") || is_at_name() ? parse_name() : "", std::move(columns));
  } while (accept(","));
  expect(")");
  expect(")");
  return ast::make_relation(std::move(unpivot), {std::move(input)});
}

}  // namespace tenon::sql
