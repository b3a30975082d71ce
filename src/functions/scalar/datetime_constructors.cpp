#include "common/calendar.hpp"
#include "common/errors.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "functions/scalar/arithmetic.hpp"
#include "types/timestamp_type.hpp"
#include "vector/text/format.hpp"

// Constructors of dates, timestamps and intervals from their fields.
namespace tenon {
namespace {

using std::int32_t;
using std::int64_t;

/// Casts the first `integer_field_count` arguments to INT, and the next to decimal seconds.
void coerce_fields(CallSite& site, std::size_t integer_field_count, int seconds_precision) {
  for (std::size_t i = 0; i < integer_field_count; ++i) site.coerce(i, IntegerType);
  site.coerce(integer_field_count, DataType::decimal(seconds_precision, 6));
}

ExprPtr bind_make_timestamp(CallSite& site, const DataType& type) {
  coerce_fields(site, 5, 16);
  site.coerce_all(StringType, 6);
  const bool has_zone = site.args.size() > 6 && type == TypeId::Timestamp;
  const TimeZone zone = type == TypeId::Timestamp ? site.settings.time_zone : TimeZone();
  return site.make_row_builder_expr(type, [zone, has_zone,
                                           throws_on_error = site.settings.ansi && !site.name.starts_with("try_")](
                                              Vectors args, std::size_t row, VectorBuilder& out) {
    const auto get_field = [&](std::size_t index) { return args[index].at<int32_t>(row); };
    const auto micros = args[5].at<int64_t>(row);
    const auto days = try_to_epoch_days({get_field(0), get_field(1), get_field(2)});
    const bool is_valid = days && get_field(3) >= 0 && get_field(3) < 24 && get_field(4) >= 0 && get_field(4) < 60 &&
                          micros >= 0 && micros <= kMicrosPerMinute;
    if (const auto local = is_valid ? try_to_epoch_micros(*days, get_field(3) * kMicrosPerHour +
                                                                     get_field(4) * kMicrosPerMinute + micros)
                                    : std::nullopt) {
      return out.append((has_zone ? TimeZone::from_name(args[6].get_string(row)) : zone).to_instant(*local));
    }
    if (!throws_on_error) return out.append_null();
    throw_error(micros / kMicrosPerSecond == 60 && micros > kMicrosPerMinute
                    ? "INVALID_FRACTION_OF_SECOND"
                    : "DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION",
                "The fields {}-{}-{} {}:{}:{} are not a valid timestamp. Use `try_make_timestamp` to get NULL instead.",
                get_field(0), get_field(1), get_field(2), get_field(3), get_field(4), format_value(args[5], row));
  });
}

/// Returns the microseconds in the last three arguments: hours, minutes and seconds.
int128 compute_time_micros(Vectors args, std::size_t row) {
  const Vectors time_fields = args.last(3);
  return time_fields[0].get_integer(row) * kMicrosPerHour + time_fields[1].get_integer(row) * kMicrosPerMinute +
         time_fields[2].get_integer(row);
}

template <class T>
T narrow_interval_field(int128 value) {
  if (value != static_cast<T>(value))
    throw_error("INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION", "The fields are too large for an interval.");
  return static_cast<T>(value);
}

ExprPtr bind_make_interval(CallSite& site) {
  coerce_fields(site, 6, 18);
  return site.make_row_builder_expr(
      TypeId::CalendarInterval, [throws_on_error = site.settings.ansi && site.name == "make_interval"](
                                    Vectors args, std::size_t row, VectorBuilder& out) {
        const int128 months = args[0].get_integer(row) * 12 + args[1].get_integer(row);
        const int128 days = args[2].get_integer(row) * 7 + args[3].get_integer(row);
        const int128 micros = compute_time_micros(args, row);
        const Interval result{static_cast<int32_t>(months), static_cast<int32_t>(days), static_cast<int64_t>(micros)};
        if (result.months == months && result.days == days && result.micros == micros) return out.append(result);
        if (throws_on_error) throw_overflow("INTERVAL");
        out.append_null();
      });
}

ExprPtr bind_make_day_time(CallSite& site) {
  coerce_fields(site, 3, 18);
  return site.make_row_builder_expr(TypeId::DayTimeInterval, [](Vectors args, std::size_t row, VectorBuilder& out) {
    out.append(
        narrow_interval_field<int64_t>(args[0].get_integer(row) * kMicrosPerDay + compute_time_micros(args, row)));
  });
}

ExprPtr bind_make_year_month(CallSite& site) {
  site.coerce_all(IntegerType);
  return site.make_row_builder_expr(TypeId::YearMonthInterval, [](Vectors args, std::size_t row, VectorBuilder& out) {
    out.append(narrow_interval_field<int32_t>(args[0].get_integer(row) * 12 + args[1].get_integer(row)));
  });
}

/// Returns default arguments: `integer_field_count` integer zeros, and then zero seconds.
Exprs make_zero_fields(std::size_t integer_field_count) {
  Exprs zeros(integer_field_count, make_int_literal(0));
  zeros.push_back(make_literal(Vector::make_scalar(DataType::decimal(18, 6), int64_t{0})));
  return zeros;
}

}  // namespace

void register_datetime_constructors(FunctionRegistry& registry) {
  registry.add_scalar(
      "make_date", [](const FunctionContext& session, int32_t year, int32_t month, int32_t day) -> std::optional<Date> {
        if (const auto days = try_to_epoch_days({year, month, day})) return Date{*days};
        if (session.ansi)
          throw_error("DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION", "The fields {}-{}-{} are not a valid date.", year,
                      month, day);
        return std::nullopt;
      });
  registry.add("make_timestamp try_make_timestamp", {6, 7},
               [](CallSite& site) { return bind_make_timestamp(site, get_default_timestamp_type(site.settings)); });
  registry.add("make_timestamp_ltz try_make_timestamp_ltz", {6, 7},
               [](CallSite& site) { return bind_make_timestamp(site, TimestampType); });
  registry.add("make_timestamp try_make_timestamp", 1, [](CallSite& site) {
    site.coerce(0, DateType);
    return site.cast(site.args[0], get_default_timestamp_type(site.settings));
  });
  registry.add("make_timestamp_ntz try_make_timestamp_ntz", 6,
               [](CallSite& site) { return bind_make_timestamp(site, TimestampNTZType); });
  registry.add("make_interval try_make_interval", 7, bind_make_interval).set_default_args(make_zero_fields(6));
  registry.add("make_dt_interval", 4, bind_make_day_time).set_default_args(make_zero_fields(3));
  registry.add("make_ym_interval", 2, bind_make_year_month).set_default_args(Exprs(2, make_int_literal(0)));
}

}  // namespace tenon
