#include "common/calendar.hpp"
#include "functions/evaluate.hpp"
#include "functions/register_functions.hpp"
#include "functions/scalar/arithmetic.hpp"

namespace tenon {
namespace {

/// Consecutive intervals of one `size`, of which that at index 0 starts at `origin`.
struct BucketGrid {
  std::int64_t get_month(std::int64_t instant) const {
    const CivilDate date = to_civil_date(micros_to_days(zone.to_local(instant)));
    return 12 * date.year + date.month;
  }

  /// Months and whole days are added to the local time.
  std::int64_t get_calendar_start(std::int64_t index) const {
    if (is_monthly) return shift_instant(origin, {.months = static_cast<std::int32_t>(index * size)}, 1, zone);
    const int128 micros = int128{index} * size;
    const Interval offset{.days = static_cast<std::int32_t>(micros / kMicrosPerDay),
                          .micros = static_cast<std::int64_t>(micros % kMicrosPerDay)};
    return shift_instant(origin, offset, 1, zone);
  }

  std::int64_t find_start(std::int64_t instant) const {
    if (is_monthly) {
      const std::int64_t index = floor_div(get_month(instant) - get_month(origin), size);
      const std::int64_t start = get_calendar_start(index);
      return start <= instant ? start : get_calendar_start(index - 1);
    }
    std::int64_t elapsed = 0;
    if (__builtin_sub_overflow(instant, origin, &elapsed)) throw_overflow("TIMESTAMP");
    if (size < kMicrosPerDay || is_utc) {
      std::int64_t start = 0;
      if (__builtin_sub_overflow(instant, floor_mod(elapsed, size), &start)) throw_overflow("TIMESTAMP");
      return start;
    }
    // Changes of the zone's offset move the starts away from multiples of the size.
    std::int64_t index = floor_div(elapsed, size);
    while (get_calendar_start(index) > instant) --index;
    while (get_calendar_start(index + 1) <= instant) ++index;
    return get_calendar_start(index);
  }

  /// In months or microseconds.
  std::int64_t size;
  bool is_monthly;
  std::int64_t origin;
  TimeZone zone;
  bool is_utc = zone.name() == TimeZone().name();
};

/// Appends the origin if it is omitted.
void coerce_arguments(CallSite& site) {
  if (site.type(0) != TypeId::YearMonthInterval) site.require_type(0, TypeId::DayTimeInterval);
  const bool is_local = site.type(site.type(1) == TypeId::Null ? site.args.size() - 1 : 1) == TypeId::TimestampNtz;
  const TypeId type = is_local ? TypeId::TimestampNtz : TypeId::Timestamp;
  if (site.args.size() == 2)
    site.args.push_back(make_literal(Vector::make_scalar(type, is_local ? 0 : site.settings.time_zone.to_instant(0))));
  site.require_type(1, type);
  site.require_type(2, type);
  if (!is_constant(site.args[0]) || !is_constant(site.args[2]))
    site.throw_invalid_arguments("NON_FOLDABLE_INPUT", "`bucketSize` and `origin` must be constants");
}

ExprPtr bind_time_bucket(CallSite& site) {
  coerce_arguments(site);
  const DataType type = site.type(1);
  const Vector size = evaluate_constant(site.args[0]);
  const Vector origin = evaluate_constant(site.args[2]);
  if (!size.is_null(0) && size.get_integer(0) <= 0)
    site.throw_invalid_arguments("VALUE_OUT_OF_RANGE", "`bucketSize` must be positive");
  if (size.is_null(0) || origin.is_null(0)) return make_null_literal(type);
  const BucketGrid grid{.size = static_cast<std::int64_t>(size.get_integer(0)),
                        .is_monthly = size.type == TypeId::YearMonthInterval,
                        .origin = origin.at<std::int64_t>(0),
                        .zone = type == TypeId::Timestamp ? site.settings.time_zone : TimeZone()};
  const auto evaluate_batch = [=](Vectors args, std::size_t row_count) {
    return map_rows<std::int64_t>(type, args.subspan(1, 1), row_count,
                                  [&](std::int64_t instant) { return grid.find_start(instant); });
  };
  return site.make_expr(type, {.eager = evaluate_batch});
}

}  // namespace

void register_time_bucket(FunctionRegistry& registry) { registry.add("time_bucket", {2, 3}, bind_time_bucket); }

}  // namespace tenon
