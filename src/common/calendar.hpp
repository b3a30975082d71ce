#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <utility>
#include "tenon/types.hpp"

// The proleptic Gregorian calendar. Days and microseconds count from 1970-01-01.
namespace tenon {

inline constexpr std::int64_t kMicrosPerSecond = 1'000'000;
inline constexpr std::int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
inline constexpr std::int64_t kMicrosPerHour = 60 * kMicrosPerMinute;
inline constexpr std::int64_t kMicrosPerDay = 24 * kMicrosPerHour;
inline constexpr std::int64_t kYearsPerCycle = 400;
inline constexpr std::int64_t kDaysPerCycle = 146'097;

inline std::int64_t floor_div(std::int64_t value, std::int64_t positive_divisor) {
  return value / positive_divisor - (value % positive_divisor < 0);
}
inline std::int64_t floor_mod(std::int64_t value, std::int64_t positive_divisor) {
  return value % positive_divisor + (value % positive_divisor < 0 ? positive_divisor : 0);
}
inline std::int32_t micros_to_days(std::int64_t micros) {
  return static_cast<std::int32_t>(floor_div(micros, kMicrosPerDay));
}
/// Returns 0 for Monday and 6 for Sunday.
inline int get_weekday(std::int64_t days) { return static_cast<int>(floor_mod(days + 3, 7)); }

struct CivilDate {
  std::int64_t year;
  int month;
  int day;
};

/// Counts quarter days from a 1 March in the far past, so that a leap day is the last day of its year and each step is
/// an unsigned division.
inline CivilDate to_civil_date(std::int64_t days) {
  constexpr std::int64_t kEpochShiftCycles = 1 << 30;
  const std::uint64_t quarter_days =
      4 * static_cast<std::uint64_t>(days + 719'468 + kEpochShiftCycles * kDaysPerCycle) + 3;
  const auto quarter_day_of_century = static_cast<std::uint32_t>(quarter_days % kDaysPerCycle) | 3;
  const std::uint32_t day_of_year = quarter_day_of_century % 1461 / 4;
  const std::uint32_t month = (5 * day_of_year + 2) / 153;
  const bool is_next_year = month >= 10;
  const auto year =
      static_cast<std::int64_t>(quarter_days / kDaysPerCycle * 100 + quarter_day_of_century / 1461 + is_next_year);
  return {year - kEpochShiftCycles * kYearsPerCycle, static_cast<int>(month + 3) - 12 * is_next_year,
          static_cast<int>(day_of_year - (153 * month + 2) / 5 + 1)};
}

/// The inverse of to_civil_date. `date.day` may exceed the length of the month.
inline std::int64_t to_epoch_days(CivilDate date) {
  const std::int64_t year = date.year - (date.month <= 2);
  const std::int64_t year_of_cycle = floor_mod(year, kYearsPerCycle);
  const int day_of_year = (153 * (date.month + (date.month <= 2 ? 9 : -3)) + 2) / 5 + date.day - 1;
  return floor_div(year, kYearsPerCycle) * kDaysPerCycle + year_of_cycle * 1461 / 4 - year_of_cycle / 100 +
         day_of_year - 719'468;
}

inline int get_days_in_month(std::int64_t year, int month) {
  return month != 2 ? 30 + (month + month / 8) % 2 : 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

/// Returns nullopt if `date` does not exist or is out of the range of DATE.
inline std::optional<std::int32_t> try_to_epoch_days(CivilDate date) {
  if (date.month < 1 || date.month > 12 || date.day < 1 || date.day > get_days_in_month(date.year, date.month)) {
    return std::nullopt;
  }
  const std::int64_t days = to_epoch_days(date);
  return std::in_range<std::int32_t>(days) ? std::optional(static_cast<std::int32_t>(days)) : std::nullopt;
}

/// Returns nullopt if the result is out of the range of TIMESTAMP.
inline std::optional<std::int64_t> try_to_epoch_micros(std::int64_t days, std::int64_t micros_of_day) {
  const __int128_t micros = static_cast<__int128_t>(days) * kMicrosPerDay + micros_of_day;
  return micros == static_cast<std::int64_t>(micros) ? std::optional(static_cast<std::int64_t>(micros)) : std::nullopt;
}

/// Clamps the day of the month to the length of the resulting month.
std::int64_t add_months(std::int64_t days, std::int64_t months);
/// Returns the length of `field`: in months for Year and Month, and otherwise in microseconds.
std::int64_t get_interval_unit(IntervalField field);

class TimeZone {
 public:
  /// UTC.
  TimeZone() = default;
  /// `name` is a region such as "Europe/Paris", or an offset such as "Z", "+05:30" or "UTC-8". Returns nullopt if it is
  /// invalid.
  static std::optional<TimeZone> find(std::string_view name);
  /// Like find, but throws INVALID_TIMEZONE.
  static TimeZone from_name(std::string_view name);
  static TimeZone get_system_zone();

  const std::string& name() const { return name_; }
  std::int64_t get_offset(std::int64_t instant) const { return rules_ ? get_region_offset(instant) : offset_; }
  std::int64_t to_local(std::int64_t instant) const { return wrapping_add(instant, get_offset(instant)); }
  std::string get_abbreviation(std::int64_t instant) const;
  /// A local time in a gap or an overlap uses the offset from before the transition, as in Java.
  std::int64_t to_instant(std::int64_t local) const {
    return rules_ ? get_region_instant(local) : wrapping_add(local, -offset_);
  }

 private:
  struct Rules;
  static std::int64_t wrapping_add(std::int64_t left, std::int64_t right) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(left) + static_cast<std::uint64_t>(right));
  }
  std::int64_t get_region_offset(std::int64_t instant) const;
  std::int64_t get_region_instant(std::int64_t local) const;

  std::string name_ = "UTC";
  std::int64_t offset_ = 0;
  std::shared_ptr<const Rules> rules_;
};

}  // namespace tenon
