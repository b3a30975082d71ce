#include "common/sql_key_values.hpp"

#include <algorithm>
#include <span>

#include "common/strings.hpp"

namespace tenon {
namespace {

using Tokens = std::vector<std::string_view>;

bool is_quote(char c) { return c == '\'' || c == '"' || c == '`'; }

bool is_key_character(char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '-'; }

/// Returns the length of the token at the start of `sql`: quoted text, a comment, a dotted word or one character.
/// Unlike the SQL lexer it accepts any text.
std::size_t get_token_length(std::string_view sql) {
  if (sql.starts_with("--")) return std::min(sql.find('\n'), sql.size());
  if (sql.starts_with("/*")) return std::min(sql.find("*/", 2), sql.size() - 2) + 2;
  if (!is_quote(sql[0])) return std::max<std::size_t>(1, std::ranges::find_if_not(sql, is_key_character) - sql.begin());
  for (std::size_t index = 1; index < sql.size(); ++index) {
    const bool is_doubled_quote = sql[index] == sql[0] && sql.substr(index + 1).starts_with(sql[0]);
    if (sql[index] == '\\' || is_doubled_quote) {
      ++index;
    } else if (sql[index] == sql[0]) {
      return index + 1;
    }
  }
  return sql.size();
}

/// Returns the tokens of each statement, without whitespace and comments.
std::vector<Tokens> split_tokens(std::string_view sql) {
  std::vector<Tokens> statements(1);
  while (!sql.empty()) {
    const std::string_view token = sql.substr(0, get_token_length(sql));
    sql.remove_prefix(token.size());
    if (token == ";") {
      statements.emplace_back();
    } else if (!trim_whitespace(token).empty() && !token.starts_with("--") && !token.starts_with("/*")) {
      statements.back().push_back(token);
    }
  }
  return statements;
}

std::string_view span_tokens(std::string_view first, std::string_view last) { return {first.begin(), last.end()}; }

/// Adds the pair `key [=] value...` that `tokens` holds, if it has a value.
void add_option(std::span<const std::string_view> tokens, std::vector<SqlKeyValue>& pairs) {
  const auto equals = std::ranges::find(tokens, "=");
  const std::size_t value_index = equals == tokens.end() ? 1 : static_cast<std::size_t>(equals - tokens.begin()) + 1;
  if (value_index >= tokens.size()) return;
  pairs.push_back({.key = span_tokens(tokens.front(), tokens[value_index - 1]),
                   .value = span_tokens(tokens[value_index], tokens.back()),
                   .is_option = true});
}

/// `start` is just after the opening parenthesis of OPTIONS. Returns the position after the closing one.
Tokens::const_iterator add_options(Tokens::const_iterator start, Tokens::const_iterator end,
                                   std::vector<SqlKeyValue>& pairs) {
  while (true) {
    const auto delimiter =
        std::find_if(start, end, [](std::string_view token) { return token == "," || token == ")"; });
    add_option({start, delimiter}, pairs);
    if (delimiter == end) return end;
    start = delimiter + 1;
    if (*delimiter == ")") return start;
  }
}

void add_statement(const Tokens& tokens, std::vector<SqlKeyValue>& pairs) {
  if (!tokens.empty() && equals_ignoring_case(tokens[0], "SET")) return add_option(std::span(tokens).subspan(1), pairs);
  std::string_view key;
  for (auto position = tokens.begin(); position != tokens.end();) {
    const std::string_view token = *position++;
    if (token == "(" && equals_ignoring_case(key, "OPTIONS")) position = add_options(position, tokens.end(), pairs);
    if (is_quote(token[0])) pairs.push_back({.key = key, .value = token, .is_option = false});
    // These separate a key from its value, the comma as in map('key', 'value').
    const bool is_separator = token == "=" || token == ">" || (token == "," && key.starts_with('\''));
    if (!is_separator) key = token;
  }
}

}  // namespace

std::vector<SqlKeyValue> find_sql_key_values(std::string_view sql) {
  std::vector<SqlKeyValue> pairs;
  for (const Tokens& tokens : split_tokens(sql)) add_statement(tokens, pairs);
  return pairs;
}

}  // namespace tenon
