#pragma once

#include <array>

#include "common/calendar.hpp"

// The fields of java.util.GregorianCalendar in the locale en-US, where a week starts on Sunday and week 1 is the one
// that has the first day of the year or month. A local time is in microseconds of the proleptic Gregorian calendar.
namespace tenon {

enum class CalendarField : std::uint8_t {
  /// 0 for BC, and 1 for AD.
  Era,
  Year,
  WeekYear,
  Month,
  WeekOfYear,
  WeekOfMonth,
  DayOfMonth,
  DayOfYear,
  /// 1 for Monday, and 7 for Sunday.
  DayOfWeek,
  DayOfWeekInMonth,
  /// 0 for AM, and 1 for PM.
  HalfDay,
  HourOfHalfDay,
  HourOfDay,
  Minute,
  Second,
  Millisecond,
};

/// The fields of one local time.
class CalendarTime {
 public:
  static CalendarTime from_local(std::int64_t local);
  CalendarTime(std::int64_t hybrid_days, std::int64_t micros_of_day);

  std::int64_t get(CalendarField field) const;
  /// Returns nullopt if the time is out of the range of TIMESTAMP.
  std::optional<std::int64_t> to_local() const;

 private:
  std::int64_t get_week_year() const;

  std::int64_t hybrid_days_;
  std::int64_t micros_of_day_;
  CivilDate date_;
};

/// Parsed fields, which may be redundant or out of range.
class CalendarFields {
 public:
  void set(CalendarField field, std::int32_t value);
  bool has(CalendarField field) const { return get_order(field) > 0; }
  std::int64_t get(CalendarField field, std::int64_t default_value) const;

  /// Of the fields that determine one thing, those that were set last are used. If `is_lenient`, the excess of a field
  /// carries into the next larger one. Otherwise the result is nullopt unless it has the value of every field.
  std::optional<CalendarTime> resolve(bool is_lenient) const;

 private:
  static constexpr std::size_t kFieldCount = std::to_underlying(CalendarField::Millisecond) + 1;

  std::uint32_t get_order(CalendarField field) const { return orders_[std::to_underlying(field)]; }
  bool uses_week_year() const;
  CalendarField choose_day_field() const;
  std::int64_t resolve_days() const;
  std::int64_t resolve_milliseconds() const;

  std::array<std::int32_t, kFieldCount> values_{};
  /// The position of each field in the sequence of assignments, or 0 if it is not set.
  std::array<std::uint32_t, kFieldCount> orders_{};
  std::uint32_t assignment_count_ = 0;
};

}  // namespace tenon
