#include "formats/json/json_dialect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "common/strings.hpp"

namespace tenon {
namespace {

constexpr std::string_view kNonNumericNumbers[] = {"NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF"};
constexpr std::size_t kUnicodeEscapeLength = 6;

bool is_json_space(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }
bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c) || (c & 0x80) != 0; }
bool is_in_word(char c) { return is_alphanumeric(c) || std::string_view("_$+-.").contains(c); }
bool is_in_unquoted_name(char c) { return is_alphanumeric(c) || std::string_view("_$+-@#*").contains(c); }

/// Returns the UTF-16 code unit of the \uXXXX at the start of `text`, or 0 if there is none.
unsigned parse_unicode_escape(std::string_view text) {
  if (!text.starts_with("\\u") || text.size() < kUnicodeEscapeLength) return 0;
  unsigned unit = 0;
  const char* end = text.data() + kUnicodeEscapeLength;
  return std::from_chars(text.data() + 2, end, unit, 16).ptr == end ? unit : 0;
}

bool is_high_surrogate(unsigned unit) { return unit >= 0xD800 && unit < 0xDC00; }
bool is_low_surrogate(unsigned unit) { return unit >= 0xDC00 && unit < 0xE000; }

class Standardizer {
 public:
  Standardizer(std::string_view source, const JsonDialect& dialect)
      : source_size_(source.size()), remaining_(source), dialect_(dialect) {}

  std::optional<StandardJson> run() {
    int depth = 0;
    while (skip_spaces_and_comments()) {
      mark_token_boundary();
      const char c = remaining_[0];
      depth += (c == '{' || c == '[') - (c == '}' || c == ']');
      if (c == '"' || (c == '\'' && dialect_.allows_single_quotes)) {
        if (!append_string()) return std::nullopt;
      } else if (!append_unquoted_name() && !append_word_or_symbol(depth)) {
        return std::nullopt;
      }
      mark_token_boundary();
      result_.text += ' ';
      if (depth <= 0 && dialect_.allows_data_loss) break;
    }
    return std::move(result_);
  }

 private:
  std::string_view consume(std::size_t length) {
    return std::exchange(remaining_, remaining_.substr(length)).substr(0, length);
  }

  void mark_token_boundary() {
    result_.token_offsets.emplace_back(result_.text.size(), source_size_ - remaining_.size());
  }

  /// Returns false at the end of the text.
  bool skip_spaces_and_comments() {
    while (!remaining_.empty()) {
      if (is_json_space(remaining_[0])) {
        consume(1);
      } else if (dialect_.allows_comments && remaining_.starts_with("//")) {
        consume(std::min(remaining_.find_first_of("\r\n"), remaining_.size()));
      } else if (dialect_.allows_comments && remaining_.starts_with("/*") && remaining_.substr(2).contains("*/")) {
        consume(remaining_.find("*/", 2) + 2);
      } else {
        return true;
      }
    }
    return false;
  }

  void append_string_character(char c) {
    if (c == '"') result_.text += '\\';
    const bool is_escaped = dialect_.allows_control_characters && static_cast<unsigned char>(c) < ' ';
    result_.text += is_escaped ? fmt::format("\\u{:04x}", int{c}) : std::string(1, c);
  }

  void append_escape() {
    const unsigned unit = parse_unicode_escape(remaining_);
    const char c = remaining_[1];
    if (is_high_surrogate(unit) && is_low_surrogate(parse_unicode_escape(remaining_.substr(kUnicodeEscapeLength)))) {
      result_.text += consume(2 * kUnicodeEscapeLength);
    } else if ((is_high_surrogate(unit) || is_low_surrogate(unit)) && dialect_.allows_data_loss &&
               !dialect_.rejects_unpaired_surrogates) {
      consume(kUnicodeEscapeLength);
      result_.text += '?';
    } else if ((c == '\'' && dialect_.allows_single_quotes) ||
               (dialect_.allows_any_escape && !std::string_view("\"\\/bfnrtu").contains(c))) {
      consume(2);
      result_.text += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\u{:04x}", int{c}) : std::string(1, c);
    } else {
      result_.text += consume(2);
    }
  }

  /// Returns false if the string is not closed.
  bool append_string() {
    const char quote = consume(1)[0];
    result_.text += '"';
    while (!remaining_.empty() && remaining_[0] != quote) {
      if (remaining_[0] == '\\' && remaining_.size() > 1) {
        append_escape();
      } else {
        append_string_character(consume(1)[0]);
      }
    }
    if (remaining_.empty()) return false;
    consume(1);
    result_.text += '"';
    return true;
  }

  bool append_unquoted_name() {
    if (!dialect_.allows_unquoted_names) return false;
    const std::string_view start = remaining_;
    const std::string_view name(start.begin(), std::ranges::find_if_not(start, is_in_unquoted_name));
    consume(name.size());
    const bool is_name = !name.empty() && skip_spaces_and_comments() && remaining_[0] == ':';
    remaining_ = start;
    if (is_name) result_.text += fmt::format("\"{}\"", consume(name.size()));
    return is_name;
  }

  bool append_word_or_symbol(int depth) {
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(remaining_, is_in_word) - remaining_.begin());
    std::string_view word = consume(std::max<std::size_t>(length, 1));
    if (std::ranges::contains(kNonNumericNumbers, word)) {
      result_.text.append("0").append(word);
      return dialect_.allows_non_numeric_numbers;
    }
    if (word.starts_with('-')) {
      result_.text += '-';
      word.remove_prefix(1);
    }
    while (dialect_.allows_leading_zeros && word.size() > 1 && word[0] == '0' && is_digit(word[1]))
      word.remove_prefix(1);
    result_.text += word;
    if (word.empty() || !is_digit(word[0])) return true;
    const bool is_unterminated_root = depth == 0 && !remaining_.empty() && !is_json_space(remaining_[0]);
    return !is_unterminated_root && !std::ranges::contains(kNonNumericNumbers, word.substr(1));
  }

  std::size_t source_size_;
  std::string_view remaining_;
  const JsonDialect& dialect_;
  StandardJson result_;
};

}  // namespace

JsonDialect JsonDialect::for_path_functions() { return {.allows_control_characters = true}; }

JsonDialect JsonDialect::from_options(const Options& options) {
  return {.allows_single_quotes = options.get_bool("allowSingleQuotes", true),
          .allows_non_numeric_numbers = options.get_bool("allowNonNumericNumbers", true),
          .allows_comments = options.get_bool("allowComments", false),
          .allows_unquoted_names = options.get_bool("allowUnquotedFieldNames", false),
          .allows_leading_zeros = options.get_bool("allowNumericLeadingZeros", false),
          .allows_any_escape = options.get_bool("allowBackslashEscapingAnyCharacter", false),
          .allows_control_characters = options.get_bool("allowUnquotedControlChars", false),
          .allows_data_loss = !options.get_bool(kLosslessDefaultsOption, false)};
}

std::size_t StandardJson::get_source_offset(std::size_t offset) const {
  return std::ranges::lower_bound(token_offsets, std::pair<std::size_t, std::size_t>(offset, 0))->second;
}

std::optional<StandardJson> standardize_json(std::string_view source, const JsonDialect& dialect) {
  return Standardizer(source, dialect).run();
}

}  // namespace tenon
