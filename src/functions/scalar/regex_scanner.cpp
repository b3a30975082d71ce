#include "functions/scalar/regex_scanner.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <unicode/uchar.h>

#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon {
namespace {

constexpr char32_t kEndOfAscii = 0x80;

/// Replaces each \Q...\E by its characters, with the ASCII ones escaped.
std::u32string expand_quotes(std::u32string_view pattern) {
  std::u32string expanded;
  while (!pattern.empty()) {
    if (!pattern.starts_with(U"\\Q")) {
      const std::u32string_view token = pattern.substr(0, pattern[0] == '\\' ? 2 : 1);
      expanded += token;
      pattern.remove_prefix(token.size());
      continue;
    }
    pattern.remove_prefix(2);
    const std::u32string_view quoted = pattern.substr(0, pattern.find(U"\\E"));
    for (const char32_t character : quoted) {
      if (character < kEndOfAscii) {
        expanded += to_code_points(fmt::format("\\x{:02X}", static_cast<int>(character)));
      } else {
        expanded += character;
      }
    }
    pattern.remove_prefix(std::min(pattern.size(), quoted.size() + 2));
  }
  return expanded;
}

}  // namespace

CaseFolding RegexFlags::get_case_folding() const {
  if (!ignores_case) return CaseFolding::None;
  return unicode_case ? CaseFolding::Unicode : CaseFolding::Ascii;
}

void throw_invalid_regex(std::string_view pattern, std::string_view function_name, std::string_view reason) {
  throw_error("INVALID_PARAMETER_VALUE.PATTERN", "The pattern '{}' of `{}` is invalid: {}.",
              truncate_for_message(pattern), function_name, reason);
}

RegexScanner::RegexScanner(std::string_view pattern, std::string_view function_name)
    : pattern_(pattern), function_name_(function_name), text_(expand_quotes(to_code_points(pattern))) {}

void RegexScanner::throw_syntax_error(std::string_view reason) const {
  throw_invalid_regex(pattern_, function_name_, reason);
}

char32_t RegexScanner::peek_raw(std::size_t offset) const {
  return position_ + offset < text_.size() ? text_[position_ + offset] : kEnd;
}

char32_t RegexScanner::peek() {
  while (flags.comments) {
    position_ = std::min(text_.size(), text_.find_first_not_of(U" \t\n\v\f\r", position_));
    if (peek_raw() != '#') break;
    position_ =
        std::min(text_.size(), text_.find_first_of(flags.unix_lines ? U"\n" : U"\n\r\x85\u2028\u2029", position_));
  }
  return peek_raw();
}

char32_t RegexScanner::read() {
  const char32_t character = peek();
  if (character == kEnd) throw_syntax_error("it ends inside a group, a character class or an escape");
  ++position_;
  return character;
}

bool RegexScanner::accept(char32_t character) {
  if (peek() != character) return false;
  ++position_;
  return true;
}

bool RegexScanner::accept_raw(std::u32string_view text) {
  if (!std::u32string_view(text_).substr(position_).starts_with(text)) return false;
  position_ += text.size();
  return true;
}

std::optional<int> RegexScanner::accept_digit(int radix) {
  if (peek() >= kEndOfAscii) return std::nullopt;
  const std::string_view digits = std::string_view("0123456789abcdef").substr(0, static_cast<std::size_t>(radix));
  const std::size_t value = digits.find(to_ascii_lower(std::string(1, static_cast<char>(peek()))));
  if (value == std::string_view::npos) return std::nullopt;
  ++position_;
  return static_cast<int>(value);
}

std::string RegexScanner::read_until(char32_t terminator) {
  const std::size_t start = position_;
  while (!accept(terminator)) read();
  return to_utf8(std::u32string_view(text_).substr(start, position_ - 1 - start));
}

CharacterClass RegexScanner::read_character_class() {
  if (accept('[')) return read_bracketed_class();
  if (auto escaped_class = accept_class_escape()) return *std::move(escaped_class);
  return CharacterClass::from_character(read_literal(), flags.get_case_folding());
}

CharacterClass RegexScanner::read_bracketed_class() {
  check_stack_depth();
  const bool is_negated = accept_raw(U"^");
  CharacterClass result = read_class_members();
  read();
  if (is_negated) result.negate();
  return result;
}

/// Stops before the closing bracket. A bracket that comes first is a member, and && binds more loosely than union.
CharacterClass RegexScanner::read_class_members() {
  std::optional<CharacterClass> result;
  std::optional<CharacterClass> operand;
  bool is_first = true;
  const auto finish_operand = [&] {
    if (result && operand) result->intersect(*operand);
    if (!result) result = operand;
    operand.reset();
  };
  for (; peek() != ']' || is_first; is_first = false) {
    if (accept_raw(U"&&")) {
      finish_operand();
      continue;
    }
    const CharacterClass member = accept('[') ? read_bracketed_class() : read_class_member();
    if (operand) {
      operand->add(member);
    } else {
      operand = member;
    }
  }
  finish_operand();
  if (!result) throw_syntax_error("&& has no operands");
  return *std::move(result);
}

CharacterClass RegexScanner::read_class_member() {
  // At the start of a range, \v is the vertical tab.
  const bool starts_at_vertical_tab = peek() == '\\' && peek_raw(1) == 'v' && peek_raw(2) == '-';
  if (!starts_at_vertical_tab) {
    if (auto escaped_class = accept_class_escape()) return *std::move(escaped_class);
  }
  const char32_t first = read_literal();
  if (peek() != '-' || peek_raw(1) == '[' || peek_raw(1) == ']') {
    return CharacterClass::from_character(first, flags.get_case_folding());
  }
  read();
  const char32_t last = read_literal();
  if (last < first) throw_syntax_error("a character range ends before it starts");
  return CharacterClass::from_range(first, last, flags.get_case_folding());
}

std::optional<CharacterClass> RegexScanner::accept_class_escape() {
  if (peek() != '\\') return std::nullopt;
  const char32_t letter = peek_raw(1);
  if (letter != 'p' && letter != 'P') {
    auto predefined = CharacterClass::find_predefined(letter, flags.unicode_classes);
    if (predefined) position_ += 2;
    return predefined;
  }
  position_ += 2;
  const std::string name = accept('{') ? read_until('}') : to_utf8(std::u32string(1, read()));
  auto property = CharacterClass::find_property(name, flags.ignores_case, flags.unicode_classes);
  if (!property) throw_syntax_error(fmt::format("there is no character property '{}'", truncate_for_message(name)));
  if (letter == 'P') property->negate();
  return property;
}

char32_t RegexScanner::read_literal() {
  const char32_t character = read();
  if (character != '\\') return character;
  const char32_t letter = peek_raw();
  if (letter == kEnd) throw_syntax_error("it ends with a backslash");
  ++position_;
  switch (letter) {
    case 'a': return '\a';
    case 'e': return '\x1B';
    case 'f': return '\f';
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case 'v': return '\v';
    case 'c': return read() ^ U'@';
    case '0': return read_octal_escape();
    case 'x': return read_hex_escape();
    case 'u': return read_utf16_escape();
    case 'N': return read_named_character();
    default: break;
  }
  if (letter < kEndOfAscii && absl::ascii_isalnum(static_cast<unsigned char>(letter))) {
    throw_syntax_error(fmt::format("the escape \\{} is not supported at this position", static_cast<char>(letter)));
  }
  return letter;
}

char32_t RegexScanner::read_fixed_hex(int digit_count) {
  int value = 0;
  for (int i = 0; i < digit_count; ++i) {
    const auto digit = accept_digit(16);
    if (!digit) throw_syntax_error("an escape has too few hexadecimal digits");
    value = value * 16 + *digit;
  }
  return static_cast<char32_t>(value);
}

/// Up to three digits, with a value of at most 0377.
char32_t RegexScanner::read_octal_escape() {
  std::optional<int> value = accept_digit(8);
  if (!value) throw_syntax_error("\\0 is not followed by an octal digit");
  for (int digit_count = 1; digit_count < 3 && *value * 8 <= UINT8_MAX; ++digit_count) {
    const auto digit = accept_digit(8);
    if (!digit) break;
    value = *value * 8 + *digit;
  }
  return static_cast<char32_t>(*value);
}

char32_t RegexScanner::read_hex_escape() {
  if (!accept('{')) return read_fixed_hex(2);
  char32_t value = read_fixed_hex(1);
  while (!accept('}')) {
    value = value * 16 + read_fixed_hex(1);
    if (value > UCHAR_MAX_VALUE) throw_syntax_error("a code point is greater than 10FFFF");
  }
  return value;
}

/// Two escapes that form a surrogate pair are one character.
char32_t RegexScanner::read_utf16_escape() {
  const char32_t lead = read_fixed_hex(4);
  const std::size_t after_lead = position_;
  if (U16_IS_LEAD(lead) && accept('\\') && accept('u')) {
    const char32_t trail = read_fixed_hex(4);
    if (U16_IS_TRAIL(trail)) return static_cast<char32_t>(U16_GET_SUPPLEMENTARY(lead, trail));
  }
  position_ = after_lead;
  return lead;
}

char32_t RegexScanner::read_named_character() {
  if (!accept('{')) throw_syntax_error("\\N is not followed by a character name in braces");
  const std::string name(trim_whitespace(read_until('}')));
  UErrorCode status = U_ZERO_ERROR;
  const UChar32 character = u_charFromName(U_UNICODE_CHAR_NAME, name.c_str(), &status);
  if (U_FAILURE(status))
    throw_syntax_error(fmt::format("there is no character named '{}'", truncate_for_message(name)));
  return static_cast<char32_t>(character);
}

}  // namespace tenon
