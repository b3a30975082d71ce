#include <fmt/format.h>

#include <set>

#include "common/strings.hpp"
#include "sql/parser.hpp"

namespace tenon::sql {
namespace {

ast::ExprPtr make_flag(bool value) { return ast::make_literal(Vector::make_scalar(BooleanType, value)); }

}  // namespace

ast::RelationPtr Parser::parse_json_table() {
  const ast::ExprPtr text = parse_expression();
  expect(",");
  const ast::ExprPtr row_path = ast::make_string_literal(parse_string_literal());
  expect("COLUMNS");
  expect("(");
  ast::Select select{.items = {}};
  ast::Exprs column_args;
  std::set<std::string> names;
  do {
    const Token& start = peek();
    const std::string name = parse_name();
    if (!names.insert(to_lower(name)).second) {
      throw_parse_error(start, "INVALID_SQL_SYNTAX.DUPLICATE_JSON_TABLE_COLUMN",
                        fmt::format("JSON_TABLE has more than one column named {}.", quote_identifier(name)));
    }
    select.items.push_back(ast::make_alias(parse_json_table_column(name, column_args), name));
  } while (accept(","));
  expect(")");
  ast::Exprs args{text, row_path,
                  make_flag(!accept_all({"NULL", "ON", "ERROR"}) && accept_all({"ERROR", "ON", "ERROR"}))};
  args.append_range(column_args);
  expect(")");
  const ast::TableFunction rows{ast::make_call("inline", {ast::make_call("(json_table)", std::move(args))})};
  return ast::make_relation(ast::SubqueryAlias{}, {ast::make_relation(std::move(select), {ast::make_relation(rows)})});
}

ast::ExprPtr Parser::parse_json_table_column(const std::string& name, ast::Exprs& column_args) {
  if (accept_all({"FOR", "ORDINALITY"})) return ast::make_column_name("ordinal");
  const ast::ExprPtr value =
      ast::make_expr(ast::Cast{parse_data_type()}, {ast::make_column_name(fmt::format("c{}", column_args.size() / 2))});
  const bool tests_existence = accept("EXISTS");
  column_args.push_back(
      ast::make_string_literal(accept("PATH") ? parse_string_literal() : fmt::format("$['{}']", name)));
  column_args.push_back(make_flag(tests_existence));
  return value;
}

}  // namespace tenon::sql
