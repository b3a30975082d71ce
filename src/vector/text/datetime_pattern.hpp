#pragma once

#include <vector>

#include "vector/text/parse.hpp"

namespace tenon {

/// One of Spark's datetime patterns, such as "yyyy-MM-dd'T'HH:mm:ss[.SSS]XXX".
class DateTimePattern {
 public:
  /// `language_tag` is the locale of month and weekday names. Empty means en-US.
  explicit DateTimePattern(std::string_view pattern, std::string_view language_tag = "");

  void append(std::string& out, std::int64_t instant, const TimeZone& zone) const;

  /// Returns nullopt unless all of `text` matches and denotes a valid time. Throws if the pattern has a letter that is
  /// only for formatting.
  std::optional<ParsedTimestamp> parse(std::string_view text) const;

  /// Formats a TIME. Throws if the pattern has a field of a date or a zone.
  void append_time_of_day(std::string& out, std::int64_t nanos) const;
  /// Returns the nanoseconds of a TIME. Fields of a date or a zone are parsed and ignored.
  std::optional<std::int64_t> parse_time_of_day(std::string_view text) const;

 private:
  enum class Kind : std::uint8_t { Literal, Number, Name, Zone, OptionalStart, OptionalEnd };

  /// A run of one letter, a bracket, or one byte of literal text.
  struct Token {
    Kind kind = Kind::Literal;
    char letter = 0;
    std::size_t count = 1;
    /// For a number.
    std::size_t min_digits = 0;
    std::size_t max_digits = 0;
    /// The digits that the fixed-width fields right after this one need.
    std::size_t reserved_digits = 0;
    /// For a name: one for each value of the field.
    std::vector<std::string> names{};
  };
  struct Fields;

  void tokenize();
  void classify_field(Token& token, std::string_view language_tag) const;
  void reserve_adjacent_digits();
  [[noreturn]] void throw_invalid_pattern(std::string_view reason) const;

  static bool parse_name(const Token& token, std::string_view& text, Fields& fields);
  static bool parse_number(const Token& token, std::string_view& text, Fields& fields);
  static bool parse_token(const Token& token, std::string_view& text, Fields& fields);
  bool parse_section(std::size_t& token_index, std::string_view& text, Fields& fields) const;

  std::string pattern_;
  std::vector<Token> tokens_;
  /// With an era, y is the year of the era. Without one, it is the proleptic year, which may be negative.
  bool has_era_ = false;
  bool is_only_for_formatting_ = false;
};

/// Returns the English name. January is 1.
std::string_view get_month_name(int month);
/// Returns the English name. Monday is 0.
std::string_view get_weekday_name(int weekday);

/// Appends `value` with leading zeros, to at least `width` digits.
void append_padded(std::string& out, std::int64_t value, std::size_t width);

}  // namespace tenon
