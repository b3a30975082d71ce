#include "common/hybrid_calendar.hpp"

namespace tenon {
namespace {

/// 1 March of the year 0 in the Julian calendar, from which leap days fall at the ends of four-year cycles.
constexpr std::int64_t kJulianEpoch = -719'470;
constexpr std::int64_t kDaysPerLeapCycle = 1461;
/// A year from whose 1 March the months have the same lengths in both calendars, up to a leap day.
constexpr std::int64_t kYearBeforeLeapDay = 1999;

std::int64_t get_julian_first_of_march(std::int64_t year) {
  return kJulianEpoch + floor_div(kDaysPerLeapCycle * year, 4);
}

}  // namespace

std::int64_t to_hybrid_days(CivilDate date) {
  const std::int64_t gregorian_days = to_epoch_days(date);
  if (gregorian_days >= kFirstGregorianDay) return gregorian_days;
  const std::int64_t march_year = date.year - (date.month <= 2);
  return get_julian_first_of_march(march_year) + gregorian_days - to_epoch_days({march_year, 3, 1});
}

CivilDate to_hybrid_date(std::int64_t hybrid_days) {
  if (hybrid_days >= kFirstGregorianDay) return to_civil_date(hybrid_days);
  const std::int64_t march_year = floor_div(4 * (hybrid_days - kJulianEpoch) + 3, kDaysPerLeapCycle);
  const std::int64_t days_since_march = hybrid_days - get_julian_first_of_march(march_year);
  CivilDate date = to_civil_date(to_epoch_days({kYearBeforeLeapDay, 3, 1}) + days_since_march);
  date.year += march_year - kYearBeforeLeapDay;
  return date;
}

}  // namespace tenon
