#include <ranges>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "plan/partitioning_hints.hpp"
#include "plan/table_reference.hpp"
#include "sql/parser.hpp"
#include "vector/text/parse.hpp"

// Partitioning hints, and `expect`: /*+ expect('m:1') */ applies to each join of the FROM clause, and /*+ expect(c,
// 'm:1') */ to the join that has the table c as an input.
namespace tenon::sql {
namespace {

struct ExpectHint {
  ast::Names contracts;
  ast::Names table_names;
  std::size_t applied_join_count = 0;
};

bool has_any_name(const ast::Relation& table, const ast::Names& names) {
  const auto* alias = table.as<ast::SubqueryAlias>();
  const std::optional<ast::TableReference> view = ast::match_table_reference(table);
  return std::ranges::any_of(names, [&](const std::string& name) {
    return equals_ignoring_case(name, alias ? alias->name : view ? view->parts.back() : "");
  });
}

ast::RelationPtr add_join_contracts(const ast::RelationPtr& from, ExpectHint& expect_hint) {
  check_stack_depth();
  if (from->as<ast::LateralView>())
    return ast::make_relation(from->node, {add_join_contracts(from->inputs[0], expect_hint)});
  if (!from->as<ast::Join>()) return from;
  ast::Join join = *from->as<ast::Join>();
  const auto is_hinted_table = [&](const ast::RelationPtr& side) {
    return has_any_name(*side, expect_hint.table_names);
  };
  if (expect_hint.table_names.empty() || std::ranges::any_of(from->inputs, is_hinted_table)) {
    join.contracts.insert(join.contracts.end(), expect_hint.contracts.begin(), expect_hint.contracts.end());
    ++expect_hint.applied_join_count;
  }
  return ast::make_relation(std::move(join), {add_join_contracts(from->inputs[0], expect_hint),
                                              add_join_contracts(from->inputs[1], expect_hint)});
}

/// Returns the integers and the column names in `tokens`, without their qualifiers.
ast::Exprs read_hint_parameters(std::span<const Token> tokens) {
  ast::Exprs parameters;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (i + 1 < tokens.size() && tokens[i + 1].text == ".") continue;
    if (const auto number = parse_integer(token.text)) {
      parameters.push_back(ast::make_literal(Vector::make_scalar(LongType, *number)));
    } else if (token.kind == Token::Kind::Word || token.kind == Token::Kind::QuotedName) {
      parameters.push_back(
          ast::make_column_name(token.kind == Token::Kind::Word ? std::string(token.text) : token.value));
    }
  }
  return parameters;
}

}  // namespace

ast::RelationPtr Parser::apply_expect_hints(ast::RelationPtr from, const Token& hinted_token) const {
  for (const std::string_view hint : hinted_token.hints) {
    const std::vector<Token> tokens = tokenize(hint);
    for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
      if (tokens[i].text == "(") i = tokens[i].closing_index;
      if (tokens[i].kind != Token::Kind::Word || tokens[i].value != "EXPECT") continue;
      ExpectHint expect_hint;
      for (std::size_t arg = i + 2; arg < tokens[i + 1].closing_index; ++arg) {
        const Token& token = tokens[arg];
        if (token.kind == Token::Kind::String) expect_hint.contracts.push_back(token.value);
        if (token.kind == Token::Kind::Word || token.kind == Token::Kind::QuotedName)
          expect_hint.table_names.push_back(token.value);
      }
      if (expect_hint.contracts.empty())
        throw_parse_error(tokens[i], "INVALID_JOIN_CONTRACT", "Put the contract in quotes, as in expect('m:1').");
      from = add_join_contracts(from, expect_hint);
      if (expect_hint.applied_join_count == 0)
        throw_parse_error(tokens[i], "JOIN_CONTRACT_MISPLACED", "This FROM clause has no such join.");
    }
  }
  return from;
}

ast::RelationPtr Parser::apply_partitioning_hints(ast::RelationPtr parse_select, const Token& hinted_token) {
  std::vector<ast::Repartition> repartitions;
  for (const std::string_view hint : hinted_token.hints) {
    const std::vector<Token> tokens = tokenize(hint);
    for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
      if (tokens[i].kind != Token::Kind::Word) continue;
      const std::string& name = tokens[i].value;
      ast::Exprs parameters;
      if (tokens[i + 1].text == "(") {
        parameters = read_hint_parameters(std::span(tokens).subspan(i + 1, tokens[i + 1].closing_index - i - 1));
        i = tokens[i + 1].closing_index;
      }
      if (auto repartition = ast::parse_partitioning_hint(name, std::move(parameters)))
        repartitions.push_back(*std::move(repartition));
    }
  }
  // The leftmost hint is applied last.
  for (const ast::Repartition& repartition : repartitions | std::views::reverse)
    parse_select = ast::make_relation(repartition, {parse_select});
  return parse_select;
}

}  // namespace tenon::sql
