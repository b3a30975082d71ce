#include "sql/parser.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/strings.hpp"
#include "vector/text/parse.hpp"

namespace tenon::sql {
namespace {

/// Returns the value of a string literal or of a concatenation of them.
std::optional<std::string> fold_string_literals(const ast::Expr& expr) {
  check_stack_depth();
  if (const auto* literal = expr.as<ast::Literal>()) {
    if (literal->value.type != TypeId::String || literal->value.is_null(0)) return std::nullopt;
    return std::string(literal->value.get_string(0));
  }
  if (const auto* call = expr.as<ast::Call>(); !call || call->name != "concat") return std::nullopt;
  std::string text;
  for (const ast::ExprPtr& operand : expr.args) {
    const std::optional<std::string> part = fold_string_literals(*operand);
    if (!part) return std::nullopt;
    text += *part;
  }
  return text;
}

}  // namespace

Parser::Parser(std::string_view text, const ast::script::Fragment& fragment, ParseContext context)
    : text_(text),
      context_(std::move(context)),
      tokens_(tokenize(fragment.text)),
      positional_parameter_count_(fragment.first_parameter_index) {
  if (context_.settings) apply_lexical_settings();
}

bool Parser::is_enabled(const std::string& setting_key) const {
  if (context_.settings) return context_.settings->get_bool(setting_key);
  static const Settings kDefaults;
  return kDefaults.get_bool(setting_key);
}

void Parser::apply_lexical_settings() {
  const bool has_quoted_names = context_.settings->ansi && is_enabled("spark.sql.ansi.doubleQuotedIdentifiers");
  const bool keeps_escapes = is_enabled("spark.sql.parser.escapedStringLiterals");
  const bool has_decimal_exponents = is_enabled("spark.sql.legacy.exponentLiteralAsDecimal.enabled");
  for (Token& token : tokens_) {
    if (token.kind == Token::Kind::Number && has_decimal_exponents && token.value.contains('E') &&
        is_digit(token.value.back()))
      token.value += "BD";
    // A raw string starts with r.
    if (token.kind != Token::Kind::String || is_letter(token.text[0])) continue;
    const std::string_view content = token.text.substr(1, token.text.size() - 2);
    if (has_quoted_names && token.text[0] == '"') {
      token.kind = Token::Kind::QuotedName;
      token.value = absl::StrReplaceAll(content, {{R"("")", R"(")"}});
    } else if (keeps_escapes) {
      token.value = content;
    }
  }
}

std::string_view Parser::get_text_since(const Token& start) const {
  const std::string_view last = tokens_[position_ - 1].text;
  return {start.text.data(), last.data() + last.size()};
}

const Token& Parser::advance() {
  const Token& token = peek();
  if (token.kind != Token::Kind::End) ++position_;
  return token;
}

bool Parser::is_at(std::string_view word, std::size_t lookahead) const {
  const Token& token = peek(lookahead);
  return (token.kind == Token::Kind::Word || token.kind == Token::Kind::Symbol) && token.value == word;
}

bool Parser::is_at_any(Keywords words, std::size_t lookahead) const {
  return std::ranges::any_of(words, [&](std::string_view word) { return is_at(word, lookahead); });
}

bool Parser::is_at_name(std::size_t lookahead) const {
  return peek(lookahead).kind == Token::Kind::Word || peek(lookahead).kind == Token::Kind::QuotedName;
}

bool Parser::accept(std::string_view word) { return accept_all({word}); }

bool Parser::accept_all(Keywords words) {
  std::size_t lookahead = 0;
  for (const std::string_view word : words) {
    if (!is_at(word, lookahead++)) return false;
  }
  position_ += words.size();
  return true;
}

bool Parser::accept_any(Keywords words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return accept(word); });
}

void Parser::expect(std::string_view word) {
  if (!accept(word)) throw_syntax_error(fmt::format("'{}'", word));
}

void Parser::expect_end() {
  while (accept(";")) {
  }
  if (peek().kind != Token::Kind::End) throw_syntax_error("the end of the statement");
}

void Parser::throw_syntax_error(std::string_view expected) const {
  const std::string found =
      peek().kind == Token::Kind::End ? "end of input" : fmt::format("'{}'", truncate_for_message(peek().text));
  throw_parse_error(peek(), "PARSE_SYNTAX_ERROR",
                    fmt::format("Syntax error at or near {}: expected {}.", found, expected));
}

void Parser::throw_parse_error(const Token& token, std::string_view condition, std::string_view message) const {
  throw_error_at(text_, token.text, condition, message);
}

std::string Parser::parse_name() {
  if (is_at_identifier_clause()) {
    const Token& start = peek();
    const ast::Names parts = parse_name_parts();
    if (parts.size() > 1) {
      throw_parse_error(
          start, "IDENTIFIER_TOO_MANY_NAME_PARTS",
          fmt::format("This name must have 1 part, but is {}.", truncate_for_message(quote_qualified_name(parts))));
    }
    return parts[0];
  }
  if (!is_at_name()) throw_syntax_error("a name");
  const Token& token = advance();
  return token.kind == Token::Kind::Word ? std::string(token.text) : token.value;
}

bool Parser::is_at_identifier_clause(std::size_t lookahead) const {
  return is_at("(", lookahead + 1) && is_at("IDENTIFIER", lookahead);
}

std::string Parser::parse_identifier_argument() {
  const Token& start = peek();
  const ast::ExprPtr argument = parse_expression();
  if (std::optional<std::string> text = fold_string_literals(*argument)) return *std::move(text);
  const auto value = context_.evaluate_identifier ? context_.evaluate_identifier(argument) : std::nullopt;
  if (!value)
    throw_parse_error(start, "NOT_A_CONSTANT_STRING.NOT_CONSTANT", "The argument of IDENTIFIER must be constant.");
  if (value->type != TypeId::String) {
    throw_parse_error(start, "NOT_A_CONSTANT_STRING.WRONG_TYPE",
                      fmt::format("The argument of IDENTIFIER must be a string, not \"{}\".", value->type.sql()));
  }
  if (value->is_null(0)) throw_parse_error(start, "NOT_A_CONSTANT_STRING.NULL", "The argument of IDENTIFIER is NULL.");
  return std::string(value->get_string(0));
}

ast::Names Parser::parse_name_parts() {
  if (!is_at_identifier_clause()) return {parse_name()};
  const Token& start = advance();
  const std::string text = parse_parenthesized(&Parser::parse_identifier_argument);
  if (trim_whitespace(text).empty())
    throw_parse_error(start, "PARSE_EMPTY_STATEMENT", "The argument of IDENTIFIER is empty.");
  Parser identifier_parser(text, {.settings = context_.settings});
  ast::Names parts = identifier_parser.parse_qualified_name();
  identifier_parser.expect_end();
  return parts;
}

ast::Names Parser::parse_qualified_name() {
  ast::Names parts = parse_name_parts();
  while (accept(".")) parts.append_range(parse_name_parts());
  if (is_at("-") && is_at_name(1)) {
    throw_parse_error(peek(), "INVALID_IDENTIFIER", "A name with a hyphen in it must be in backquotes.");
  }
  return parts;
}

ast::Names Parser::parse_name_list() {
  return parse_parenthesized([](Parser* parser) { return parser->parse_comma_separated(&Parser::parse_name); });
}

const Vector* Parser::peek_parameter_literal() const {
  if (context_.parameters.empty() || !is_at_any({"?", ":"})) return nullptr;
  const std::string key = is_at("?")                          ? std::to_string(positional_parameter_count_)
                          : peek(1).kind == Token::Kind::Word ? std::string(peek(1).text)
                                                              : peek(1).value;
  const auto found = context_.parameters.find(key);
  const auto* literal = found == context_.parameters.end() ? nullptr : found->second->as<ast::Literal>();
  return literal && !literal->value.is_null(0) ? &literal->value : nullptr;
}

bool Parser::is_at_string_literal() const {
  const Vector* parameter = peek_parameter_literal();
  return peek().kind == Token::Kind::String || (parameter && parameter->type == TypeId::String);
}

std::string Parser::parse_string_literal() {
  if (!is_at_string_literal()) throw_syntax_error("a string literal");
  std::string value;
  while (is_at_string_literal()) {
    if (peek().kind == Token::Kind::String) {
      value += advance().value;
    } else {
      value += parse_parameter_marker()->as<ast::Literal>()->value.get_string(0);
    }
  }
  return value;
}

int Parser::parse_int32() {
  if (const Vector* parameter = peek_parameter_literal(); parameter && parameter->type == TypeId::Integer)
    return parse_parameter_marker()->as<ast::Literal>()->value.at<std::int32_t>(0);
  const auto value = peek().kind == Token::Kind::Number ? parse_integer(peek().text) : std::nullopt;
  if (!value || !std::in_range<int>(*value)) throw_syntax_error("an integer");
  advance();
  return static_cast<int>(*value);
}

ParseContext with_placeholder_identifiers(ParseContext context) {
  context.evaluate_identifier = [](const ast::ExprPtr&) {
    return Vector::make_string_scalar(StringType, "identifier");
  };
  return context;
}

ast::Statement parse_statement(std::string_view text, const ParseContext& context) {
  Parser parser(text, context);
  if (parser.is_at_script()) return parse_script(text, context);
  ast::Statement statement = parser.parse_statement();
  parser.expect_end();
  return statement;
}

ast::Statement check_statement_syntax(std::string_view text, const Settings& settings) {
  return parse_statement(text, with_placeholder_identifiers({.settings = &settings}));
}

ast::ExprPtr parse_expression(std::string_view text, const ParseContext& context) {
  Parser parser(text, context);
  ast::ExprPtr expression = parser.parse_select_item();
  parser.expect_end();
  return expression;
}

TableIdentifier parse_table_identifier(std::string_view text) {
  Parser parser(text);
  TableIdentifier identifier = parser.parse_table_identifier();
  parser.expect_end();
  return identifier;
}

ast::ExprPtr parse_column_name(std::string_view name, const AnalyzedRelationPtr& dataframe) {
  ast::Names parts(1);
  bool in_quotes = false;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (in_quotes && name.substr(i).starts_with("``")) {
      parts.back() += name[i++];
    } else if (name[i] == '`') {
      in_quotes = !in_quotes;
    } else if (name[i] == '.' && !in_quotes) {
      parts.emplace_back();
    } else {
      parts.back() += name[i];
    }
  }
  if (in_quotes)
    throw_error("INVALID_ATTRIBUTE_NAME_SYNTAX", "The backquote in the column name {} is never closed.",
                truncate_for_message(name));
  if (parts.back() != "*" || name.ends_with('`')) return ast::make_expr(ast::Name{std::move(parts), dataframe});
  parts.pop_back();
  return ast::make_expr(ast::Star{.qualifier = std::move(parts), .dataframe = dataframe});
}

}  // namespace tenon::sql
