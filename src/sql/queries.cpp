#include "plan/grouping_sets.hpp"
#include "plan/partitioning_hints.hpp"
#include "plan/plan.hpp"
#include "sql/parser.hpp"

namespace tenon::sql {
namespace {

using SetKind = ast::SetOperation::Kind;

/// A chain of UNION ALL becomes one node, so that thousands of them do not nest.
ast::RelationPtr make_set_operation(ast::SetOperation operation, const ast::RelationPtr& left, ast::RelationPtr right) {
  const auto* chain = left->as<ast::SetOperation>();
  const bool extends_chain =
      chain && operation.kind == SetKind::Union && chain->kind == SetKind::Union && chain->all && operation.all;
  std::vector<ast::RelationPtr> inputs = extends_chain ? left->inputs : std::vector{left};
  inputs.push_back(std::move(right));
  return ast::make_relation(operation, std::move(inputs));
}

}  // namespace

bool Parser::is_at_query(std::size_t lookahead) const {
  if (is_at_any({"VALUES", "TABLE", "FROM", "WITH"}, lookahead))
    return !is_at_any({",", ")", ".", "=", "AS", "IS"}, lookahead + 1);
  return is_at("SELECT", lookahead);
}

bool Parser::is_at_parenthesized_query(std::size_t lookahead) const {
  if (!is_at("(", lookahead)) return false;
  for (++lookahead; is_at("(", lookahead); ++lookahead) {
    // Each level of nesting scans the levels inside it, so the limit also bounds the time.
    check_depth(lookahead);
    if (!is_at_any({")", "UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER", "LIMIT", "OFFSET"},
                   get_lookahead_after_parentheses(lookahead)))
      return false;
  }
  return is_at_query(lookahead);
}

ast::RelationPtr Parser::parse_query() {
  check_stack_depth();
  if (accept("WITH")) return parse_with_query();
  const bool starts_with_select = is_at("SELECT");
  ast::RelationPtr result = parse_set_operations(parse_query_primary());
  result = parse_order_and_limit(result, starts_with_select);
  while (is_at_pipe_operator()) result = parse_pipe_operator(result);
  return result;
}

ast::With Parser::parse_with_clause() {
  ast::With with;
  with.recursive = is_at_name(1) && !is_at("AS", 1) && accept("RECURSIVE");
  do {
    ast::CommonTableExpression& table = with.tables.emplace_back();
    table.name = parse_name();
    if (is_at("(") && !is_at_parenthesized_query()) table.columns = parse_name_list();
    if (accept_all({"MAX", "RECURSION", "LEVEL"})) table.max_recursion_depth = parse_int32();
    accept("AS");
    table.query = parse_parenthesized(&Parser::parse_query);
  } while (accept(","));
  return with;
}

ast::RelationPtr Parser::parse_with_query() {
  ast::With with = parse_with_clause();
  return ast::make_relation(std::move(with), {parse_query()});
}

bool Parser::accept_all_quantifier() { return !accept("DISTINCT") && accept("ALL"); }

ast::RelationPtr Parser::parse_set_operations(ast::RelationPtr left) {
  left = parse_intersections(left);
  while (is_at_any({"UNION", "EXCEPT", "MINUS", "INTERSECT"})) {
    const SetKind kind = is_at("UNION") ? SetKind::Union : is_at("INTERSECT") ? SetKind::Intersect : SetKind::Except;
    advance();
    const bool is_all = accept_all_quantifier();
    left = make_set_operation({kind, is_all}, left, parse_intersections(parse_query_primary()));
  }
  return left;
}

ast::RelationPtr Parser::parse_intersections(ast::RelationPtr left) {
  // With the legacy precedence, INTERSECT binds no tighter than UNION.
  while (is_at("INTERSECT") && !is_enabled("spark.sql.legacy.setopsPrecedence.enabled")) {
    advance();
    const bool is_all = accept_all_quantifier();
    left = make_set_operation({SetKind::Intersect, is_all}, left, parse_query_primary());
  }
  return left;
}

ast::RelationPtr Parser::parse_query_primary() {
  if (is_at("(")) return parse_parenthesized(&Parser::parse_query);
  if (is_at("SELECT")) return parse_select(nullptr);
  if (is_at("VALUES")) return parse_table_alias(parse_values());
  if (accept("TABLE")) return ast::make_relation(ast::TableName{parse_qualified_name()});
  if (!accept("FROM")) throw_syntax_error("a query");
  ast::RelationPtr from = parse_from_clause();
  return is_at("SELECT") ? parse_select(from) : from;
}

ast::Exprs Parser::parse_select_items() { return parse_comma_separated(&Parser::parse_select_item); }

ast::RelationPtr Parser::parse_select(ast::RelationPtr from) {
  expect("SELECT");
  const Token& hinted_token = peek();
  ast::Select select;
  select.distinct = accept("DISTINCT");
  if (!select.distinct && !is_at_any({",", "FROM"}, 1)) accept("ALL");
  select.items = parse_select_items();
  if (!from) from = accept("FROM") ? parse_from_clause() : ast::make_relation(ast::Values{});
  while (accept_all({"LATERAL", "VIEW"})) from = parse_lateral_view(from);
  from = apply_expect_hints(from, hinted_token);
  if (accept("WHERE")) from = ast::make_relation(ast::Filter{parse_expression()}, {from});
  if (accept_all({"GROUP", "BY"})) select.group_by = parse_group_by();
  if (accept("HAVING")) select.having = parse_expression();
  parse_window_clause(select);
  if (accept("QUALIFY")) select.qualify = parse_expression();
  if (select.having && !select.group_by && is_enabled("spark.sql.legacy.parser.havingWithoutGroupByAsWhere")) {
    const ast::Filter filter{ast::make_expr(ast::Cast{BooleanType}, {std::exchange(select.having, nullptr)})};
    return apply_partitioning_hints(ast::make_relation(filter, {ast::make_relation(std::move(select), {from})}),
                                    hinted_token);
  }
  return apply_partitioning_hints(ast::make_relation(std::move(select), {from}), hinted_token);
}

void Parser::parse_window_clause(ast::Select& select) {
  if (!accept("WINDOW")) return;
  do {
    std::string window = parse_name();
    expect("AS");
    select.windows.emplace_back(std::move(window), parse_window_spec());
  } while (accept(","));
}

ast::GroupBy Parser::parse_group_by() {
  ast::GroupBy group;
  if (is_at("ALL") && !is_at_any({",", "."}, 1)) {
    group.all = accept("ALL");
    return group;
  }
  GroupingSets sets{{}};
  GroupingSets elements;
  bool has_sets = false;
  do {
    has_sets |= (is_at_any({"ROLLUP", "CUBE"}) && is_at("(", 1)) || (is_at("GROUPING") && is_at("SETS", 1));
    const GroupingSets element =
        has_sets || (is_at("(") && is_at(")", 1)) ? parse_grouping_element(group) : GroupingSets{{group.keys.size()}};
    if (!has_sets && !element[0].empty()) group.keys.push_back(parse_expression());
    sets = make_cross_product(sets, element);
    elements.push_back(element[0]);
  } while (accept(","));
  if (is_at("WITH") && is_at_any({"ROLLUP", "CUBE"}, 1)) {
    advance();
    group.sets = expand_rollup_or_cube(elements, advance().value == "CUBE");
  } else if (is_at("GROUPING")) {
    group.sets = parse_grouping_element(group);
  } else if (has_sets) {
    group.sets = std::move(sets);
  }
  return group;
}

GroupingSets Parser::parse_grouping_element(ast::GroupBy& group) {
  check_stack_depth();
  GroupingSets sets;
  if (is_at_any({"ROLLUP", "CUBE"}) && is_at("(", 1)) {
    const bool is_cube = advance().value == "CUBE";
    expect("(");
    sets = expand_rollup_or_cube(parse_comma_separated([&](Parser*) { return parse_grouping_set(group); }), is_cube);
  } else if (accept_all({"GROUPING", "SETS", "("})) {
    for (const GroupingSets& element_sets :
         parse_comma_separated([&](Parser*) { return parse_grouping_element(group); })) {
      sets.insert(sets.end(), element_sets.begin(), element_sets.end());
    }
  } else {
    return {parse_grouping_set(group)};
  }
  expect(")");
  return sets;
}

std::vector<std::size_t> Parser::parse_grouping_set(ast::GroupBy& group) {
  if (accept_all({"(", ")"})) return {};
  const bool is_key_list =
      is_at("(") && is_at_any({",", ")"}, get_lookahead_after_parentheses(0)) && !is_at_parenthesized_query();
  std::vector<std::size_t> set;
  for (ast::ExprPtr& key :
       is_key_list ? parse_parenthesized(&Parser::parse_expressions) : ast::Exprs{parse_expression()}) {
    set.push_back(group.keys.size());
    group.keys.push_back(std::move(key));
  }
  return set;
}

ast::RelationPtr Parser::parse_order_and_limit(ast::RelationPtr input, bool starts_with_select) {
  if (accept_all({"CLUSTER", "BY"})) {
    const ast::Exprs keys = parse_expressions();
    input = ast::make_relation(ast::Sort{keys, false}, {ast::make_relation(ast::make_repartition({}, keys), {input})});
  } else if (accept_all({"DISTRIBUTE", "BY"})) {
    input = ast::make_relation(ast::make_repartition({}, parse_expressions()), {input});
  }
  if (const bool is_global = accept_all({"ORDER", "BY"}); is_global || accept_all({"SORT", "BY"})) {
    ast::Exprs keys = parse_comma_separated(&Parser::parse_sort_item);
    // A global sort replaces the partitioning that a hint of this SELECT requested.
    while (is_global && starts_with_select && input->as<ast::Repartition>()) input = input->inputs[0];
    if (starts_with_select && input->as<ast::Select>()) {
      ast::Select ordered = *input->as<ast::Select>();
      ordered.order_by = std::move(keys);
      ordered.is_global_order = is_global;
      parse_window_clause(ordered);
      input = ast::make_relation(std::move(ordered), input->inputs);
    } else {
      input = ast::make_relation(ast::Sort{std::move(keys), is_global}, {input});
    }
  }
  if (is_at_any({"ORDER", "SORT", "CLUSTER", "DISTRIBUTE"}) && is_at("BY", 1)) {
    throw_parse_error(peek(), "UNSUPPORTED_FEATURE.COMBINATION_QUERY_RESULT_CLAUSES",
                      "Of ORDER BY, CLUSTER BY, DISTRIBUTE BY and SORT BY, only the last two can be combined.");
  }
  ast::Limit limit;
  if (accept("LIMIT") && !accept("ALL")) limit.count = parse_expression();
  if (accept("OFFSET")) limit.offset = parse_expression();
  return limit.count || limit.offset ? ast::make_relation(limit, {input}) : input;
}

}  // namespace tenon::sql
