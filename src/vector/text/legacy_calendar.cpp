#include "vector/text/legacy_calendar.hpp"

#include <algorithm>
#include <utility>

#include "common/hybrid_calendar.hpp"

namespace tenon {
namespace {

using enum CalendarField;

constexpr std::int64_t kDaysPerWeek = 7;
constexpr std::int64_t kMonthsPerYear = 12;
constexpr std::int64_t kHoursPerHalfDay = 12;
constexpr std::int64_t kMicrosPerMilli = 1000;
constexpr std::int64_t kSunday = 7;
constexpr std::int64_t kDefaultYear = 1970;

/// Returns the last day up to `days` that is a `day_of_week`.
std::int64_t find_day_on_or_before(std::int64_t days, std::int64_t day_of_week) {
  return days - floor_mod(get_weekday(days) + 1 - day_of_week, kDaysPerWeek);
}

std::int64_t get_week_number(std::int64_t days, std::int64_t first_day) {
  return (days - find_day_on_or_before(first_day, kSunday)) / kDaysPerWeek + 1;
}

/// `month` may be outside 1 to 12.
std::int64_t get_first_day(std::int64_t year, std::int64_t month) {
  return to_hybrid_days(
      {year + floor_div(month - 1, kMonthsPerYear), static_cast<int>(floor_mod(month - 1, kMonthsPerYear)) + 1, 1});
}

}  // namespace

CalendarTime CalendarTime::from_local(std::int64_t local) {
  const std::int64_t days = micros_to_days(local);
  const std::int64_t hybrid_days =
      days >= kFirstGregorianDay ? days : std::min(to_hybrid_days(to_civil_date(days)), kFirstGregorianDay);
  return {hybrid_days, floor_mod(local, kMicrosPerDay)};
}

CalendarTime::CalendarTime(std::int64_t hybrid_days, std::int64_t micros_of_day)
    : hybrid_days_(hybrid_days), micros_of_day_(micros_of_day), date_(to_hybrid_date(hybrid_days)) {}

std::optional<std::int64_t> CalendarTime::to_local() const {
  return try_to_epoch_micros(to_epoch_days(date_), micros_of_day_);
}

std::int64_t CalendarTime::get_week_year() const {
  return to_hybrid_date(find_day_on_or_before(hybrid_days_, kSunday) + kDaysPerWeek - 1).year;
}

std::int64_t CalendarTime::get(CalendarField field) const {
  switch (field) {
    case Era: return date_.year > 0;
    case Year: return date_.year > 0 ? date_.year : 1 - date_.year;
    case WeekYear: return get_week_year();
    case Month: return date_.month;
    case WeekOfYear: return get_week_number(hybrid_days_, get_first_day(get_week_year(), 1));
    case WeekOfMonth: return get_week_number(hybrid_days_, get_first_day(date_.year, date_.month));
    case DayOfMonth: return date_.day;
    case DayOfYear: return hybrid_days_ - get_first_day(date_.year, 1) + 1;
    case DayOfWeek: return get_weekday(hybrid_days_) + 1;
    case DayOfWeekInMonth: return (hybrid_days_ - get_first_day(date_.year, date_.month)) / kDaysPerWeek + 1;
    case HalfDay: return micros_of_day_ / kMicrosPerHour / kHoursPerHalfDay;
    case HourOfHalfDay: return micros_of_day_ / kMicrosPerHour % kHoursPerHalfDay;
    case HourOfDay: return micros_of_day_ / kMicrosPerHour;
    case Minute: return micros_of_day_ % kMicrosPerHour / kMicrosPerMinute;
    case Second: return micros_of_day_ % kMicrosPerMinute / kMicrosPerSecond;
    case Millisecond: return micros_of_day_ % kMicrosPerSecond / kMicrosPerMilli;
  }
  std::unreachable();
}

void CalendarFields::set(CalendarField field, std::int32_t value) {
  values_[std::to_underlying(field)] = value;
  orders_[std::to_underlying(field)] = ++assignment_count_;
}

std::int64_t CalendarFields::get(CalendarField field, std::int64_t default_value) const {
  return has(field) ? values_[std::to_underlying(field)] : default_value;
}

bool CalendarFields::uses_week_year() const { return get_order(WeekYear) > get_order(Year); }

/// A week field determines a day together with DayOfWeek, and alone only if there is no other choice.
CalendarField CalendarFields::choose_day_field() const {
  const auto get_priority = [&](CalendarField field) {
    const bool needs_day_of_week = field != DayOfMonth && field != DayOfYear;
    const bool is_complete = has(field) && (!needs_day_of_week || has(DayOfWeek));
    const std::uint32_t last_order = std::max(get_order(field), needs_day_of_week ? get_order(DayOfWeek) : 0);
    return std::pair(is_complete ? last_order : 0, get_order(field));
  };
  const CalendarField field =
      std::ranges::max({DayOfMonth, DayOfYear, WeekOfMonth, DayOfWeekInMonth, WeekOfYear}, {}, get_priority);
  return !has(field) && has(DayOfWeek) ? DayOfWeekInMonth : field;
}

std::int64_t CalendarFields::resolve_days() const {
  const std::int64_t year_of_era = uses_week_year() ? get(WeekYear, 0) : get(Year, kDefaultYear);
  const std::int64_t year = get(Era, 1) == 1 ? year_of_era : 1 - year_of_era;
  const CalendarField field = uses_week_year() ? WeekOfYear : choose_day_field();
  const std::int64_t month = field == DayOfYear || field == WeekOfYear ? 1 : get(Month, 1);
  const std::int64_t first_day = get_first_day(year, month);
  const std::int64_t number = get(field, 1);
  const std::int64_t day_of_week = get(DayOfWeek, kSunday);
  if (field == DayOfYear) return first_day + number - 1;
  if (field == DayOfMonth) {
    const CivilDate first_date = to_hybrid_date(first_day);
    constexpr std::int64_t kMaxDayOfMonth = 31;
    // October 1582 is ten days short.
    if (number < 1 || number > kMaxDayOfMonth) return first_day + number - 1;
    return to_hybrid_days({first_date.year, first_date.month, static_cast<int>(number)});
  }
  if (field == DayOfWeekInMonth) {
    const std::int64_t end_day = number >= 0 ? first_day : get_first_day(year, month + 1) + kDaysPerWeek;
    return find_day_on_or_before(end_day + kDaysPerWeek * number - 1, day_of_week);
  }
  return find_day_on_or_before(first_day, kSunday) + kDaysPerWeek * (number - 1) + floor_mod(day_of_week, kDaysPerWeek);
}

std::int64_t CalendarFields::resolve_milliseconds() const {
  const bool has_clock_hour = has(HourOfHalfDay) && has(HalfDay);
  const bool uses_hour_of_day =
      has(HourOfDay) &&
      (!has_clock_hour || get_order(HourOfDay) > std::max(get_order(HourOfHalfDay), get_order(HalfDay)));
  const std::int64_t hour =
      uses_hour_of_day ? get(HourOfDay, 0) : get(HourOfHalfDay, 0) + get(HalfDay, 0) * kHoursPerHalfDay;
  return ((hour * 60 + get(Minute, 0)) * 60 + get(Second, 0)) * 1000 + get(Millisecond, 0);
}

std::optional<CalendarTime> CalendarFields::resolve(bool is_lenient) const {
  constexpr std::int64_t kMillisPerDay = kMicrosPerDay / kMicrosPerMilli;
  const std::int64_t milliseconds = resolve_milliseconds();
  const CalendarTime time(resolve_days() + floor_div(milliseconds, kMillisPerDay),
                          floor_mod(milliseconds, kMillisPerDay) * kMicrosPerMilli);
  for (std::size_t i = 0; !is_lenient && i < kFieldCount; ++i) {
    const auto field = static_cast<CalendarField>(i);
    if (!has(field)) continue;
    const bool is_overridden =
        uses_week_year() ? field == Year || field == Month || field == DayOfMonth : field == WeekYear;
    if (!is_overridden && time.get(field) != values_[i]) return std::nullopt;
  }
  return time;
}

}  // namespace tenon
