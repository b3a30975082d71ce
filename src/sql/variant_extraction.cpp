#include <ranges>

#include "sql/parser.hpp"
#include "vector/variant/variant_path.hpp"

namespace tenon::sql {

ast::ExprPtr Parser::parse_variant_extraction(ast::ExprPtr value) {
  // As in Spark, the path is the text of the tokens, with the quotes of strings and without those of names.
  const Token& start = peek();
  std::string text = "$";
  for (bool is_first = true; is_first || is_at_any({".", "["}); is_first = false) {
    if (accept("[")) {
      text.append("[").append(advance().text).append("]");
      expect("]");
      continue;
    }
    if (!is_first) expect(".");
    if (!is_at_name()) throw_syntax_error("a field name");
    const Token& name = advance();
    text.append(".").append(name.kind == Token::Kind::QuotedName ? std::string_view(name.value) : name.text);
  }
  const std::optional<VariantPath> path = parse_variant_path(text);
  if (!path)
    throw_parse_error(start, "PARSE_SYNTAX_ERROR", "A subscript after `:` must be a string or an array index.");
  ast::ExprPtr extraction = ast::make_call(":", {std::move(value), ast::make_string_literal(text)});
  for (const VariantPathStep& step : *path | std::views::reverse) {
    if (!step.index) return ast::make_alias(extraction, step.key);
  }
  return extraction;
}

}  // namespace tenon::sql
