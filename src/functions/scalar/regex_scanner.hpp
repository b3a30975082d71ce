#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "functions/scalar/regex_classes.hpp"

namespace tenon {

/// Java's inline flags.
struct RegexFlags {
  CaseFolding get_case_folding() const;

  bool ignores_case = false;     // i
  bool multiline = false;        // m
  bool dot_all = false;          // s
  bool unix_lines = false;       // d
  bool unicode_case = false;     // u
  bool comments = false;         // x
  bool unicode_classes = false;  // U
};

[[noreturn]] void throw_invalid_regex(std::string_view pattern, std::string_view function_name,
                                      std::string_view reason);

/// The lexical level of a Java pattern: \Q...\E, comments, and the escapes and classes that match one character.
class RegexScanner {
 public:
  static constexpr char32_t kEnd = 0xFFFFFFFF;

  /// `function_name` is for error messages. Both views must outlive the scanner.
  RegexScanner(std::string_view pattern, std::string_view function_name);

  /// These three first skip white space and comments under (?x).
  char32_t peek();
  char32_t read();
  bool accept(char32_t character);
  /// Consumes `text` if it comes next. Skips no white space or comments.
  bool accept_raw(std::u32string_view text);
  /// Returns the character at `offset` from the position. Skips no white space or comments.
  char32_t peek_raw(std::size_t offset = 0) const;

  std::optional<int> accept_digit(int radix);
  /// Reads up to and including `terminator`, and returns the text before it.
  std::string read_until(char32_t terminator);

  /// Reads a bracketed class, a class escape or a literal character.
  CharacterClass read_character_class();

  [[noreturn]] void throw_syntax_error(std::string_view reason) const;

  RegexFlags flags;

 private:
  CharacterClass read_bracketed_class();
  CharacterClass read_class_members();
  CharacterClass read_class_member();
  std::optional<CharacterClass> accept_class_escape();
  char32_t read_literal();
  char32_t read_fixed_hex(int digit_count);
  char32_t read_octal_escape();
  char32_t read_hex_escape();
  char32_t read_utf16_escape();
  char32_t read_named_character();

  std::string_view pattern_;
  std::string_view function_name_;
  std::u32string text_;
  std::size_t position_ = 0;
};

}  // namespace tenon
