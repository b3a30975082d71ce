#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::sql {

struct Token {
  enum class Kind : std::uint8_t { Word, QuotedName, String, Number, Symbol, End };

  Kind kind;
  /// The source text.
  std::string_view text;
  /// A word in upper case, a symbol, or a string or quoted name with its escape sequences decoded.
  std::string value{};
  /// For "(": the index of the matching ")", or of the End token.
  std::size_t closing_index = 0;
  /// The body of each /*+ hint */ directly before this token.
  std::vector<std::string_view> hints{};
};

/// Comments are dropped. The last token is End.
std::vector<Token> tokenize(std::string_view text);

/// Throws an error that shows the line of `text` with its substring `location` underlined.
[[noreturn]] void throw_error_at(std::string_view text, std::string_view location, std::string_view condition,
                                 std::string_view message);

}  // namespace tenon::sql
