#pragma once

#include <string>

#include "common/calendar.hpp"
#include "tenon/value.hpp"
#include "vector/vector.hpp"

// Formats values as Spark does.
namespace tenon {

/// A sufficient buffer size for each write_ function. They return the end of their output.
inline constexpr std::size_t kMaxScalarTextLength = 128;

char* write_integer(char* out, std::int64_t value);
/// Uses Java's format: "1.0", "1.0E7", "NaN".
char* write_floating(char* out, double value);
char* write_floating(char* out, float value);
char* write_decimal(char* out, int128 value, int scale);
char* write_date(char* out, std::int64_t days);
/// "2024-02-29 01:02:03.4", with only the fraction digits that are needed.
char* write_timestamp(char* out, std::int64_t local_micros);
/// Requires a value that is not NULL, a string, binary or nested.
char* write_scalar(char* out, const Vector& vector, std::size_t row, const TimeZone& zone);

enum class TextStyle : std::uint8_t {
  /// CAST(... AS STRING).
  Cast,
  /// The same with ANSI off, where small decimals get an exponent.
  LegacyCast,
  /// show(): "NULL" in capitals, and binary in hexadecimal.
  Show,
};

void append_value(std::string& out, const Vector& vector, std::size_t row, const TimeZone& zone, TextStyle style);
std::string format_value(const Vector& vector, std::size_t row, const TimeZone& zone = {},
                         TextStyle style = TextStyle::Show);
/// Returns a SQL literal, such as 'it\'s', 3L or DATE '2024-02-29'.
std::string format_sql_literal(const Vector& vector, std::size_t row, const TimeZone& zone = {});

}  // namespace tenon
