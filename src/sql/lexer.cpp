#include "sql/lexer.hpp"

#include <absl/strings/ascii.h>

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "common/errors.hpp"
#include "common/redaction.hpp"
#include "common/strings.hpp"

namespace tenon::sql {
namespace {

bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_' || (c & 0x80) != 0; }

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  Token read_token() {
    skip_whitespace_and_comments();
    token_start_ = position_;
    if (position_ == text_.size()) return make_token(Token::Kind::End, "");
    const char c = peek();
    if (c == '\'' || c == '"') return scan_quoted(Token::Kind::String, true);
    if (c == '`') return scan_quoted(Token::Kind::QuotedName, false);
    if ((c | 0x20) == 'r' && (peek(1) == '\'' || peek(1) == '"')) {
      ++position_;
      return scan_quoted(Token::Kind::String, false);
    }
    if ((is_digit(c) || (c == '.' && is_digit(peek(1)))) && scan_number()) {
      return make_token(Token::Kind::Number, to_ascii_upper(get_token_text()));
    }
    if (is_word_character(c)) {
      while (is_word_character(peek())) ++position_;
      return make_token(Token::Kind::Word, to_ascii_upper(get_token_text()));
    }
    for (const std::string_view symbol :
         {"<=>", "<=", ">=", "<>", "!=", "==", "||", "|>", "::", "->", "=>", "!<", "!>"}) {
      if (accept(symbol)) return make_token(Token::Kind::Symbol, std::string(symbol));
    }
    ++position_;
    return make_token(Token::Kind::Symbol, std::string(1, c));
  }

 private:
  char peek(std::size_t lookahead = 0) const {
    return position_ + lookahead < text_.size() ? text_[position_ + lookahead] : '\0';
  }
  std::string_view get_token_text() const { return text_.substr(token_start_, position_ - token_start_); }
  Token make_token(Token::Kind kind, std::string value) {
    return {kind, get_token_text(), std::move(value), 0, std::exchange(hints_, {})};
  }

  bool accept(std::string_view expected) {
    const bool found = text_.substr(position_).starts_with(expected);
    if (found) position_ += expected.size();
    return found;
  }

  void skip_whitespace_and_comments() {
    while (true) {
      if (absl::ascii_isspace(static_cast<unsigned char>(peek()))) {
        ++position_;
      } else if (accept("--")) {
        position_ = std::min(text_.find('\n', position_), text_.size());
      } else if (accept("/*")) {
        const std::size_t body_start = position_ + 1;
        const bool is_hint = peek() == '+';
        skip_comment();
        if (is_hint) hints_.push_back(text_.substr(body_start, position_ - 2 - body_start));
      } else if (!accept("\xC2\xA0") && !accept("\xEF\xBB\xBF")) {
        return;
      }
    }
  }

  void skip_comment() {
    const std::string_view opening = text_.substr(position_ - 2, 2);
    for (int depth = 1; depth > 0;) {
      if (position_ == text_.size())
        throw_error_at(text_, opening, "UNCLOSED_BRACKETED_COMMENT", "This comment is never closed with */.");
      if (accept("/*")) {
        ++depth;
      } else if (accept("*/")) {
        --depth;
      } else {
        ++position_;
      }
    }
  }

  void skip_digits() {
    while (is_digit(peek())) ++position_;
  }

  /// Returns false, with nothing consumed, for an identifier that starts with digits.
  bool scan_number() {
    skip_digits();
    const bool has_decimal_point = accept(".");
    skip_digits();
    const std::size_t sign_length = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
    if ((peek() | 0x20) == 'e' && is_digit(peek(1 + sign_length))) {
      position_ += 1 + sign_length;
      skip_digits();
    }
    const std::size_t digits_end = position_;
    while (is_word_character(peek())) ++position_;
    const std::string suffix = to_ascii_upper(text_.substr(digits_end, position_ - digits_end));
    const bool is_valid_suffix = suffix.empty() || suffix == "BD" || suffix == "D" || suffix == "F" ||
                                 (!has_decimal_point && (suffix == "L" || suffix == "S" || suffix == "Y"));
    if (!is_valid_suffix) position_ = token_start_;
    return is_valid_suffix;
  }

  std::optional<char32_t> accept_code_point(std::size_t prefix_length, std::size_t digit_count, int base) {
    if (position_ + prefix_length + digit_count > text_.size()) return std::nullopt;
    const char* first = text_.data() + position_ + prefix_length;
    std::uint32_t code = 0;
    if (std::from_chars(first, first + digit_count, code, base).ptr != first + digit_count || code > 0x10FFFF)
      return std::nullopt;
    position_ += prefix_length + digit_count;
    return code;
  }

  void append_escape(std::string& value) {
    const char c = peek();
    std::optional<char32_t> code = c == 'u'   ? accept_code_point(1, 4, 16)
                                   : c == 'U' ? accept_code_point(1, 8, 16)
                                              : std::nullopt;
    if (c == '0' || c == '1') code = accept_code_point(0, 3, 8);
    if (code && (*code & 0xFC00) == 0xD800 && *code <= 0xFFFF && peek() == '\\' && peek(1) == 'u') {
      if (const auto low_surrogate = accept_code_point(2, 4, 16))
        code = 0x10000 + ((*code & 0x3FF) << 10) + (*low_surrogate & 0x3FF);
    }
    if (code) return append_code_point(value, *code >= 0xD800 && *code <= 0xDFFF ? U'?' : *code);
    ++position_;
    constexpr std::string_view kEscapeLetters = "0bnrtZ";
    constexpr std::string_view kEscapeValues{"\0\b\n\r\t\x1A", 6};
    // LIKE patterns keep the backslash before these two characters.
    if (c == '%' || c == '_') value += '\\';
    value += kEscapeLetters.find(c) == std::string_view::npos ? c : kEscapeValues[kEscapeLetters.find(c)];
  }

  Token scan_quoted(Token::Kind kind, bool has_escapes) {
    const char quote = text_[position_++];
    std::string value;
    while (true) {
      if (position_ >= text_.size())
        throw_error_at(text_, text_.substr(token_start_, 1), "PARSE_SYNTAX_ERROR", "This quote is never closed.");
      const char c = text_[position_++];
      if (c == quote && peek() != quote) return make_token(kind, std::move(value));
      if (c == quote) ++position_;
      if (c == '\\' && has_escapes) {
        append_escape(value);
      } else {
        value += c;
      }
    }
  }

  std::string_view text_;
  std::size_t position_ = 0;
  std::size_t token_start_ = 0;
  std::vector<std::string_view> hints_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  Lexer lexer(text);
  std::vector<Token> tokens;
  std::vector<std::size_t> open_parentheses;
  do {
    tokens.push_back(lexer.read_token());
    if (tokens.back().text == "(") open_parentheses.push_back(tokens.size() - 1);
    if (tokens.back().text == ")" && !open_parentheses.empty()) {
      tokens[open_parentheses.back()].closing_index = tokens.size() - 1;
      open_parentheses.pop_back();
    }
  } while (tokens.back().kind != Token::Kind::End);
  for (const std::size_t unclosed_index : open_parentheses) tokens[unclosed_index].closing_index = tokens.size() - 1;
  return tokens;
}

void throw_error_at(std::string_view text, std::string_view location, std::string_view condition,
                    std::string_view message) {
  constexpr std::size_t kMaxContextLength = 100;
  const auto offset = static_cast<std::size_t>(location.data() - text.data());
  const std::string masked_text = Redactor().mask_sql(text);
  text = masked_text;
  // `message` may quote the token at `location`.
  const std::string masked_message = absl::StrReplaceAll(
      message, {{truncate_for_message(location), truncate_for_message(text.substr(offset, location.size()))}});
  const std::string_view preceding_text = text.substr(0, offset);
  const std::string_view line_prefix = preceding_text.substr(preceding_text.rfind('\n') + 1);
  const std::size_t position = count_characters(line_prefix);
  std::string displayed_prefix(line_prefix.substr(
      get_character_offset(line_prefix, position > kMaxContextLength ? position - kMaxContextLength : 0)));
  std::ranges::replace(displayed_prefix, '\t', ' ');
  const std::string_view line_suffix =
      text.substr(preceding_text.size(), text.find_first_of("\r\n", preceding_text.size()) - preceding_text.size());
  throw_error(condition, "{} (line {}, pos {})\n{}{}\n{}^^^\n", masked_message,
              std::ranges::count(preceding_text, '\n') + 1, position, displayed_prefix,
              truncate_for_message(line_suffix), std::string(count_characters(displayed_prefix), '-'));
}

}  // namespace tenon::sql
