#pragma once

#include <vector>

#include "common/settings.hpp"
#include "vector/text/legacy_calendar.hpp"

namespace tenon {

/// The values of spark.sql.legacy.timeParserPolicy.
enum class TimeParserPolicy : std::uint8_t {
  Corrected,
  /// Like Corrected, but a text that only the legacy pattern accepts is an error.
  Exception,
  Legacy,
};

TimeParserPolicy get_time_parser_policy(const Settings& settings);
/// For TimeParserPolicy::Exception.
[[noreturn]] void throw_parser_difference(std::string_view text);

/// A datetime pattern with the meaning that it had before Spark 3.0.
class LegacyDateTimePattern {
 public:
  enum class Dialect : std::uint8_t {
    /// Java's SimpleDateFormat, which the functions use. A field that is out of range is invalid.
    Simple,
    /// Apache Commons' FastDateFormat, which CSV and JSON use. A field that is out of range carries over.
    Fast,
    /// Fast for timestamps, where a run of S is a decimal fraction and not a count of milliseconds.
    FastWithFraction,
  };

  /// `language_tag` is the locale of month and weekday names. Throws if `pattern` is invalid.
  LegacyDateTimePattern(std::string_view pattern, Dialect dialect, std::string_view language_tag = "");
  /// Returns nullopt if `pattern` is invalid.
  static std::optional<LegacyDateTimePattern> try_compile(std::string_view pattern, Dialect dialect,
                                                          std::string_view language_tag = "");

  void append(std::string& out, std::int64_t instant, const TimeZone& zone) const;
  /// Returns the instant that the start of `text` denotes. The rest of `text` is ignored.
  std::optional<std::int64_t> parse(std::string_view text, const TimeZone& zone) const;
  /// Chooses the later instant in an overlap. A time in a gap is invalid in Dialect::Simple.
  std::optional<std::int64_t> to_instant(std::int64_t local, const TimeZone& zone) const;

 private:
  enum class Kind : std::uint8_t { Literal, Number, Name, Zone };

  /// A run of one letter, or one byte of literal text.
  struct Token {
    Kind kind = Kind::Literal;
    char letter = 0;
    std::size_t count = 1;
    CalendarField field{};
    /// For a name: the full names of the field's values, and then the abbreviations.
    std::vector<std::string> names{};
  };
  class Parser;

  void tokenize(std::string_view pattern);
  void classify_field(Token& token, std::string_view pattern, std::string_view language_tag);
  static std::int32_t get_first_value(CalendarField field);
  void append_number(std::string& out, const Token& token, const CalendarTime& time, std::int64_t local) const;
  void append_zone_field(std::string& out, const Token& token, std::int64_t instant, const TimeZone& zone) const;

  Dialect dialect_;
  std::vector<Token> tokens_;
  /// For Dialect::FastWithFraction: the value of the run of S that is one second.
  std::int64_t fraction_unit_ = 1;
  /// A year of two digits is in the hundred years from this local time, which is 80 years ago.
  std::int64_t century_start_;
};

}  // namespace tenon
