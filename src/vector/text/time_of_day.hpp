#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/calendar.hpp"
#include "common/settings.hpp"
#include "types/decimal.hpp"

// Values of TIME(p): nanoseconds since midnight, in multiples of the type's unit.
namespace tenon {

inline constexpr std::int64_t kNanosPerMicro = 1000;
inline constexpr std::int64_t kNanosPerMilli = 1000 * kNanosPerMicro;
inline constexpr std::int64_t kNanosPerSecond = kMicrosPerSecond * kNanosPerMicro;
inline constexpr std::int64_t kNanosPerMinute = kMicrosPerMinute * kNanosPerMicro;
inline constexpr std::int64_t kNanosPerHour = kMicrosPerHour * kNanosPerMicro;
inline constexpr std::int64_t kNanosPerDay = kMicrosPerDay * kNanosPerMicro;
inline constexpr int kMaxTimePrecision = 9;
/// The digits of 86399.
inline constexpr int kSecondsOfDayDigits = 5;

inline constexpr const char* kTimeTypeSetting = "spark.sql.timeType.enabled";

/// Throws UNSUPPORTED_TIME_TYPE if `type` contains TIME and kTimeTypeSetting is false.
void check_time_type_enabled(const DataType& type, const Settings& settings);

/// Returns the nanoseconds in the last digit of the TIME `type`.
inline std::int64_t get_time_unit(const DataType& type) {
  return static_cast<std::int64_t>(kPowersOfTen[kMaxTimePrecision - type.precision()]);
}
inline std::int64_t truncate_time_of_day(std::int64_t nanos, std::int64_t unit) { return nanos - nanos % unit; }
inline bool is_time_of_day(int128 nanos) { return nanos >= 0 && nanos < kNanosPerDay; }
/// Returns the nanoseconds in `count` times `unit` nanoseconds. Throws unless that is a time of day.
std::int64_t to_time_of_day(std::int64_t count, std::int64_t unit);

/// Parses as CAST does: [T]h:m[:s[.fraction]], optionally followed by AM or PM, with whitespace around it.
std::optional<std::int64_t> parse_time_of_day(std::string_view text);
/// Writes "01:02:03.4", with only the fraction digits that are needed, and returns the end.
char* write_time_of_day(char* out, std::int64_t nanos);

}  // namespace tenon
