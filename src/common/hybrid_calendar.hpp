#pragma once

#include "common/calendar.hpp"

// The calendar of java.util.GregorianCalendar, which is Julian before 1582-10-15. Days count from 1970-01-01.
namespace tenon {

/// 1582-10-15.
inline constexpr std::int64_t kFirstGregorianDay = -141'427;

/// `date.day` may be outside its month. The ten dates before 1582-10-15 that do not exist are taken as Julian.
std::int64_t to_hybrid_days(CivilDate date);
CivilDate to_hybrid_date(std::int64_t hybrid_days);

}  // namespace tenon
