#include "catalog/sql_function.hpp"
#include "common/strings.hpp"
#include "sql/parser.hpp"

namespace tenon::sql {

bool Parser::is_at_function_call() const {
  for (std::size_t lookahead = 0; is_at_name(lookahead); ++lookahead) {
    lookahead = is_at_identifier_clause(lookahead) ? get_lookahead_after_parentheses(lookahead + 1) : lookahead + 1;
    if (!is_at(".", lookahead)) return is_at("(", lookahead);
  }
  return false;
}

std::string Parser::parse_function_name() {
  const TableIdentifier identifier = parse_table_identifier();
  std::string name = to_ascii_lower(identifier.name);
  const std::string qualifier = to_ascii_lower(join_strings(identifier.namespace_parts, "."));
  if (qualifier.empty() || qualifier == "builtin" || qualifier == "system.builtin") return name;
  return (is_session_namespace(identifier.namespace_parts) ? std::string(kSessionFunctionPrefix) : qualifier + ".") +
         name;
}

ast::ExprPtr Parser::parse_function_call() {
  ast::Call call{parse_function_name()};
  expect("(");
  if (ast::ExprPtr keyword_call = parse_keyword_arguments(call.name)) {
    expect(")");
    return keyword_call;
  }
  if (!is_at_any({",", ")"}, 1)) call.distinct = !accept("ALL") && accept("DISTINCT");
  ast::Exprs args = is_at(")") ? ast::Exprs{} : parse_comma_separated(&Parser::parse_argument);
  // Standard SQL separates some arguments with keywords: substring(s FROM 2 FOR 3), overlay(s PLACING t FROM 2).
  const bool takes_keywords = call.name == "substring" || call.name == "substr" || call.name == "overlay";
  if (call.name == "substr" && is_at("FROM")) call.name = "substring";
  while (takes_keywords && accept_any({"PLACING", "FROM", "FOR"})) args.push_back(parse_binary_expression());
  call.ignore_nulls = accept_all({"IGNORE", "NULLS"});
  expect(")");
  if (accept_all({"WITHIN", "GROUP", "(", "ORDER", "BY"})) {
    call.order = parse_comma_separated(&Parser::parse_sort_item);
    expect(")");
  }
  if (accept_all({"FILTER", "(", "WHERE"})) {
    call.filter = parse_expression();
    expect(")");
  }
  if (!accept_all({"RESPECT", "NULLS"})) {
    call.ignore_nulls |= accept_all({"IGNORE", "NULLS"});
  } else if (call.name == "collect_list" || call.name == "collect_set" || call.name == "array_agg" ||
             call.name == "collect_union") {
    // Unlike the other aggregates, these ignore NULL by default.
    call.name = "[" + call.name + "_respect_nulls]";
  }
  ast::ExprPtr result = ast::make_expr(std::move(call), std::move(args));
  return (is_at("(", 1) || (is_at_name(1) && !is_at("FROM", 1))) && accept("OVER")
             ? ast::make_expr(parse_window_spec(), {result})
             : result;
}

/// Parses the arguments of a function that has keywords among them, such as CAST. Returns null for other functions.
ast::ExprPtr Parser::parse_keyword_arguments(const std::string& function_name) {
  if (function_name == "cast" || function_name == "try_cast") {
    ast::ExprPtr value = parse_expression();
    expect("AS");
    return ast::make_expr(ast::Cast{parse_data_type(), function_name == "try_cast"}, {std::move(value)});
  }
  if (function_name == "extract" && is_at("FROM", 1)) {
    const Token& field = advance();
    advance();
    return ast::make_call(function_name,
                          {ast::make_string_literal(field.kind == Token::Kind::Word ? field.text : field.value),
                           parse_binary_expression()});
  }
  if (function_name == "position") {
    ast::Exprs args{parse_binary_expression()};
    const bool has_keyword = is_at("IN");
    while (accept_any({"IN", ","})) args.push_back(parse_binary_expression());
    return ast::make_call(has_keyword ? "locate" : function_name, std::move(args));
  }
  if (function_name == "trim") return parse_trim_arguments();
  const bool is_addition = function_name == "timestampadd" || function_name == "dateadd" || function_name == "date_add";
  const bool is_difference = function_name == "timestampdiff" || function_name == "datediff" ||
                             function_name == "date_diff" || function_name == "timediff";
  if ((is_addition || is_difference) && peek().kind == Token::Kind::Word && is_at(",", 1) &&
      count_remaining_arguments() == 3) {
    const Token& unit = advance();
    advance();
    ast::Exprs args = parse_expressions();
    args.insert(args.begin(), ast::make_string_literal(unit.text));
    return ast::make_call(is_addition ? "timestampadd" : "timestampdiff", std::move(args));
  }
  return nullptr;
}

std::size_t Parser::count_remaining_arguments() const {
  std::size_t count = 1;
  for (std::size_t lookahead = 0; !is_at(")", lookahead) && peek(lookahead).kind != Token::Kind::End;
       lookahead = is_at("(", lookahead) ? get_lookahead_after_parentheses(lookahead) : lookahead + 1)
    count += is_at(",", lookahead);
  return count;
}

ast::ExprPtr Parser::parse_trim_arguments() {
  std::string function_name = "trim";
  if (is_at_any({"BOTH", "LEADING", "TRAILING"}) && !is_at_any({")", ","}, 1)) {
    const std::string trim_side = advance().value;
    if (trim_side != "BOTH") function_name = trim_side == "LEADING" ? "ltrim" : "rtrim";
  }
  ast::Exprs args;
  if (!is_at("FROM")) args.push_back(parse_expression());
  if (accept_any({"FROM", ","})) args.push_back(parse_expression());
  return ast::make_call(function_name, std::move(args));
}

ast::ExprPtr Parser::parse_argument() {
  if (is_at_name() && is_at("=>", 1)) {
    const std::string name = parse_name();
    expect("=>");
    return ast::make_call("=>", {ast::make_string_literal(name), parse_argument()});
  }
  if (is_at_table_argument()) return parse_table_argument();
  if (!is_at("->", is_at("(") ? get_lookahead_after_parentheses(0) : 1)) {
    ast::ExprPtr value = parse_expression();
    return accept("AS") ? ast::make_alias(value, parse_name()) : value;
  }
  ast::Lambda lambda{is_at("(") ? parse_name_list() : ast::Names{parse_name()}};
  expect("->");
  return ast::make_expr(std::move(lambda), {parse_expression()});
}

ast::Over Parser::parse_window_spec() {
  if (!accept("(")) return {parse_name()};
  ast::Over over;
  if (is_at_name() && is_at(")", 1)) over.name = parse_name();
  if (is_at("BY", 1) && accept_any({"PARTITION", "DISTRIBUTE", "CLUSTER"}) && accept("BY"))
    over.partition = parse_expressions();
  if (accept_all({"ORDER", "BY"}) || accept_all({"SORT", "BY"}))
    over.order = parse_comma_separated(&Parser::parse_sort_item);
  if (is_at_any({"ROWS", "RANGE"})) {
    const bool is_row_frame = advance().value == "ROWS";
    const bool has_between = accept("BETWEEN");
    ast::FrameBound start = parse_frame_bound();
    if (has_between) expect("AND");
    over.frame = {is_row_frame, std::move(start),
                  has_between ? parse_frame_bound() : ast::FrameBound{ast::FrameBound::Kind::CurrentRow}};
  }
  expect(")");
  return over;
}

ast::FrameBound Parser::parse_frame_bound() {
  using Kind = ast::FrameBound::Kind;
  if (accept_all({"CURRENT", "ROW"})) return {Kind::CurrentRow};
  if (accept_all({"UNBOUNDED", "PRECEDING"})) return {Kind::UnboundedPreceding};
  if (accept_all({"UNBOUNDED", "FOLLOWING"})) return {Kind::UnboundedFollowing};
  ast::ExprPtr offset = parse_binary_expression();
  if (!is_at_any({"PRECEDING", "FOLLOWING"})) throw_syntax_error("PRECEDING or FOLLOWING");
  return {advance().value == "PRECEDING" ? Kind::Preceding : Kind::Following, std::move(offset)};
}

}  // namespace tenon::sql
