#include <algorithm>

#include "common/errors.hpp"
#include "sql/lexer.hpp"
#include "sql/sql.hpp"

// Finds the ends of statements without parsing them, since their text may still have ${references}.
namespace tenon::sql {
namespace {

bool is_any_of(const Token& token, std::initializer_list<std::string_view> words) {
  return (token.kind == Token::Kind::Word || token.kind == Token::Kind::Symbol) &&
         std::ranges::contains(words, token.value);
}

/// Tracks the nesting of BEGIN ... END. Neither word is reserved, so each counts only where a statement can start.
class BlockTracker {
 public:
  /// Returns whether `token` is a semicolon outside every block.
  bool consume_token(const Token& token, const Token& next) {
    const bool opens_block =
        is_any_of(token, {"BEGIN"}) && (is_at_statement_start_ || is_in_handler_header_) && can_start_block(next);
    const bool closes_block = is_any_of(token, {"END"}) && is_at_statement_start_ && depth_ > 0 &&
                              !is_any_of(next, {"IF", "CASE", "WHILE", "REPEAT", "LOOP", "FOR"});
    if (opens_block) ++depth_;
    if (closes_block) --depth_;
    if (depth_ > 0 && is_any_of(token, {"HANDLER"}) && is_any_of(next, {"FOR"})) is_in_handler_header_ = true;
    if (is_any_of(token, {";", "BEGIN", "SELECT", "SET"})) is_in_handler_header_ = false;
    is_at_statement_start_ = opens_block || is_any_of(token, {";"}) || (depth_ > 0 && precedes_statement(token, next));
    return depth_ == 0 && is_any_of(token, {";"});
  }

 private:
  static bool can_start_block(const Token& next) {
    const bool is_name = next.kind == Token::Kind::Word || next.kind == Token::Kind::QuotedName;
    return (is_name || next.kind == Token::Kind::End || is_any_of(next, {"(", "$"})) &&
           !is_any_of(next, {"WHEN", "ELSE", "AND", "OR", "IS", "IN", "BETWEEN", "LIKE"});
  }

  bool precedes_statement(const Token& token, const Token& next) const {
    if (is_any_of(token, {"NOT", "ATOMIC"})) return is_at_statement_start_;
    // These begin a body that is not empty, so END after one of them belongs to a CASE expression.
    return is_any_of(token, {":", "THEN", "ELSE", "DO", "LOOP", "REPEAT"}) && !is_any_of(next, {"END"});
  }

  std::size_t depth_ = 0;
  bool is_at_statement_start_ = true;
  bool is_in_handler_header_ = false;
};

}  // namespace

std::vector<std::string> split_statements(std::string_view script) {
  const std::vector<Token> tokens = tokenize(script);
  std::vector<std::string> statements;
  BlockTracker blocks;
  const char* start = script.data();
  std::size_t preceding_line_count = 0;
  bool is_empty = true;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.kind != Token::Kind::End && !blocks.consume_token(token, tokens[i + 1])) {
      is_empty = false;
      continue;
    }
    const std::string_view statement(start, token.text.data());
    if (!is_empty) statements.push_back(std::string(preceding_line_count, '\n').append(statement));
    preceding_line_count += static_cast<std::size_t>(std::ranges::count(statement, '\n'));
    start = token.text.data() + token.text.size();
    is_empty = true;
  }
  return statements;
}

bool ends_with_complete_statement(std::string_view script) try {
  const std::vector<Token> tokens = tokenize(script);
  BlockTracker blocks;
  bool is_complete = false;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) is_complete = blocks.consume_token(tokens[i], tokens[i + 1]);
  return is_complete;
} catch (const Error&) {
  // A quote or a comment is still open.
  return false;
}

}  // namespace tenon::sql
