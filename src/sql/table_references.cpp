#include <algorithm>

#include "common/strings.hpp"
#include "plan/table_reference.hpp"
#include "sql/parser.hpp"

// A table's name in a query, with time travel and a reader's options.
namespace tenon::sql {
namespace {

bool is_number(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

/// Converts yyyyMMddHHmmssSSS to the text of a timestamp. Returns nullopt if `digits` has another length.
std::optional<std::string> expand_compact_timestamp(std::string_view digits) {
  std::string text = "####-##-## ##:##:##.###";
  if (std::ranges::count(text, '#') != std::ssize(digits)) return std::nullopt;
  for (const char digit : digits) text[text.find('#')] = digit;
  return text;
}

}  // namespace

ast::RelationPtr Parser::parse_table_reference() {
  ast::TableReference table{parse_qualified_name()};
  const Token& start = peek();
  const bool has_suffix = is_at("@");
  if (has_suffix) parse_time_travel_suffix(table);
  const bool has_clause = parse_time_travel_clause(table);
  std::size_t specification_count = std::size_t{has_suffix} + std::size_t{has_clause};
  if (is_at("(", 1) && !is_at_parenthesized_query(1) && accept("WITH")) {
    for (auto& [key, value] : parse_table_properties()) {
      if (equals_ignoring_case(key, ast::kVersionAsOfOption) || equals_ignoring_case(key, ast::kTimestampAsOfOption))
        specification_count += has_suffix || has_clause ? 1 : 0;
      table.options.emplace(key, std::move(value));
    }
  }
  if (specification_count > 1)
    throw_parse_error(start, "MULTIPLE_TIME_TRAVEL_SPEC", "A table can have only one version or timestamp.");
  return ast::make_table_reference(table);
}

void Parser::parse_time_travel_suffix(ast::TableReference& table) {
  if (!is_enabled("spark.sql.timeTravel.atSyntax.enabled")) throw_syntax_error("VERSION AS OF or TIMESTAMP AS OF");
  expect("@");
  const Token& token = peek();
  if (token.kind == Token::Kind::Word && token.value.starts_with('V') && is_number(token.text.substr(1))) {
    table.options[ast::kVersionAsOfOption] = advance().text.substr(1);
    return;
  }
  if (!is_number(token.text)) throw_syntax_error("v and a version, or a timestamp");
  const std::optional<std::string> timestamp = expand_compact_timestamp(advance().text);
  if (!timestamp)
    throw_parse_error(token, "INVALID_TIME_TRAVEL_TIMESTAMP_FORMAT", "A timestamp after @ must be yyyyMMddHHmmssSSS.");
  table.timestamp = ast::make_string_literal(*timestamp);
}

bool Parser::parse_time_travel_clause(ast::TableReference& table) {
  const std::size_t lookahead = is_at("FOR") ? 1 : 0;
  const bool is_version = is_at_any({"VERSION", "SYSTEM_VERSION"}, lookahead);
  if (!is_version && !is_at_any({"TIMESTAMP", "SYSTEM_TIME"}, lookahead)) return false;
  if (!is_at("AS", lookahead + 1) || !is_at("OF", lookahead + 2)) return false;
  accept("FOR");
  advance();
  accept_all({"AS", "OF"});
  if (!is_version) {
    table.timestamp = parse_binary_expression(kAboveComparisonPrecedence);
  } else if (is_number(peek().text)) {
    table.options[ast::kVersionAsOfOption] = advance().text;
  } else {
    table.options[ast::kVersionAsOfOption] =
        is_at_string_literal() ? parse_string_literal() : std::to_string(parse_int32());
  }
  return true;
}

}  // namespace tenon::sql
