#include <fmt/format.h>

#include <cmath>

#include "common/calendar.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/register_functions.hpp"
#include "functions/scalar/arithmetic.hpp"
#include "types/decimal.hpp"

namespace tenon {
namespace {

template <class T>
T checked_narrow(int128 value, std::string_view type_name) {
  if (value != static_cast<T>(value)) throw_overflow(type_name);
  return static_cast<T>(value);
}

TimeZone get_operand_zone(const CallSite& site) {
  return site.type(0) == TypeId::Timestamp ? site.settings.time_zone : TimeZone();
}

std::int32_t shift_date(std::int32_t date, const Interval& interval, int sign, bool is_ansi) {
  if (interval.micros != 0 && is_ansi) {
    throw_error("INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION",
                "An interval with hours, minutes or seconds cannot be added to a DATE. Cast the date to TIMESTAMP.");
  }
  const std::int64_t days = add_months(date, std::int64_t{sign} * interval.months);
  return checked_narrow<std::int32_t>(
      days + std::int64_t{sign} * interval.days + floor_div(sign * interval.micros, kMicrosPerDay), "DATE");
}

ExprPtr bind_shift(CallSite& site, int sign, EvalMode eval_mode) {
  const bool has_time = site.type(1) == TypeId::DayTimeInterval && site.type(1).endField() != IntervalField::Day;
  if (!is_datetime(site.type(0)) || (site.type(0) == TypeId::Date && has_time)) site.coerce(0, TimestampType);
  const DataType type = site.type(0);
  const auto body = [=, zone = get_operand_zone(site)](Vectors args, std::size_t row, VectorBuilder& out) {
    const Interval interval = get_interval(args[1], row);
    try {
      if (type == TypeId::Date)
        return out.append(shift_date(args[0].at<std::int32_t>(row), interval, sign, eval_mode != EvalMode::Legacy));
      out.append(shift_instant(args[0].at<std::int64_t>(row), interval, sign, zone));
    } catch (const Error&) {
      if (eval_mode != EvalMode::Try) throw;
      out.append_null();
    }
  };
  return site.make_expr(type, make_builder_kernel(type, body), eval_mode == EvalMode::Try);
}

ExprPtr bind_day_shift(CallSite& site, std::int64_t sign) {
  if (site.type(1) == TypeId::Decimal || is_wider_number(site.type(1), IntegerType)) site.throw_type_mismatch(1, "INT");
  site.coerce(0, DateType);
  site.coerce(1, IntegerType);
  const auto shift = [sign](std::int32_t date, std::int32_t days) {
    return static_cast<std::int32_t>(date + sign * days);
  };
  return site.make_expr(DateType, make_row_kernel<std::int32_t, std::int32_t>(DateType, shift, false));
}

ExprPtr bind_difference(CallSite& site) {
  for (const std::size_t i : {0, 1}) {
    if (!is_datetime(site.type(i))) site.coerce(i, site.type(1 - i));
  }
  // The difference is between local times, so a TIMESTAMP_NTZ is not moved out of a DST gap.
  if (site.type(0) == TypeId::TimestampNtz || site.type(1) == TypeId::TimestampNtz) site.coerce_all(TimestampNTZType);
  if (site.unify() == TypeId::Date) {
    const DataType days = DataType::interval(IntervalField::Day, IntervalField::Day);
    return site.make_expr(days,
                          make_row_kernel<std::int32_t, std::int32_t>(days, [](std::int32_t end, std::int32_t start) {
                            return checked_narrow<std::int64_t>((int128{end} - start) * kMicrosPerDay, "INTERVAL");
                          }));
  }
  return site.make_expr(
      TypeId::DayTimeInterval,
      make_row_kernel<std::int64_t, std::int64_t>(
          TypeId::DayTimeInterval, [zone = get_operand_zone(site)](std::int64_t end, std::int64_t start) {
            return checked_narrow<std::int64_t>(int128{zone.to_local(end)} - zone.to_local(start), "INTERVAL");
          }));
}

ExprPtr bind_scaling(CallSite& site, Arithmetic operation, EvalMode eval_mode) {
  const DataType type = site.type(0).id();
  if (is_floating(site.coerce_numeric(1))) site.coerce(1, DoubleType);
  return site.make_row_builder_expr(type, [=](Vectors args, std::size_t row, VectorBuilder& out) {
    const int128 value = args[0].get_integer(row);
    const bool is_divide = operation == Arithmetic::Divide;
    const bool is_floating_factor = is_floating(args[1].type);
    if (is_divide && (is_floating_factor ? args[1].at<double>(row) == 0 : args[1].get_integer(row) == 0)) {
      if (eval_mode == EvalMode::Try) return out.append_null();
      throw_error("INTERVAL_DIVIDED_BY_ZERO", "Division by zero. Use `try_divide` to get NULL instead.");
    }
    std::optional<int128> result;
    if (is_floating_factor) {
      const double factor = args[1].at<double>(row);
      const double scaled =
          std::round(is_divide ? static_cast<double>(value) / factor : static_cast<double>(value) * factor);
      if (std::abs(scaled) < 0x1p64) result = static_cast<int128>(scaled);
    } else {
      result = (is_divide ? divide_decimals : multiply_decimals)({value, 0},
                                                                 {args[1].get_integer(row), args[1].type.scale()}, 0);
    }
    if (result && visit_integer(type, [&]<class T>(T) { return *result == static_cast<T>(*result); }))
      return out.append_integer(*result);
    if (eval_mode != EvalMode::Try) throw_overflow(type.sql());
    out.append_null();
  });
}

/// A fraction of a month is dropped, and a fraction of a day becomes microseconds.
ExprPtr bind_calendar_scaling(CallSite& site, Arithmetic operation, EvalMode eval_mode) {
  site.coerce(1, DoubleType);
  const auto body = [=](Interval value, double factor) -> std::optional<Interval> {
    const auto scale = [&](auto count) {
      return operation == Arithmetic::Divide ? static_cast<double>(count) / factor
                                             : static_cast<double>(count) * factor;
    };
    const double months = scale(value.months);
    const double days = scale(value.days);
    const double micros = std::floor(scale(value.micros) + (days - std::trunc(days)) * kMicrosPerDay + 0.5);
    if (std::abs(months) < 0x1p31 && std::abs(days) < 0x1p31 && std::abs(micros) < 0x1p63) {
      return Interval{static_cast<std::int32_t>(months), static_cast<std::int32_t>(days),
                      static_cast<std::int64_t>(micros)};
    }
    if (factor == 0 && eval_mode == EvalMode::Ansi) {
      throw_error("INTERVAL_DIVIDED_BY_ZERO", "Division by zero. Use `try_divide` to get NULL instead.");
    }
    if (factor != 0 && eval_mode != EvalMode::Try) throw_overflow("INTERVAL");
    return std::nullopt;
  };
  return site.make_expr(TypeId::CalendarInterval, make_row_kernel<Interval, double>(TypeId::CalendarInterval, body),
                        true);
}

ExprPtr bind_interval_pair(CallSite& site, Arithmetic operation, EvalMode eval_mode) {
  const DataType type = site.unify();
  if (operation == Arithmetic::IntegralDivide) {
    const auto cast_to_decimal = [&](const ExprPtr& arg) {
      return site.cast(site.cast(arg, type.id()), DataType::decimal(38, 6));
    };
    return site.call("div", {cast_to_decimal(site.args[0]), cast_to_decimal(site.args[1])});
  }
  if (is_ansi_interval(type))
    return bind_primitive_arithmetic(site, operation, eval_mode == EvalMode::Try ? eval_mode : EvalMode::Ansi, type);
  return site.make_expr(type, make_row_kernel<Interval, Interval>(
                                  type, [sign = int128{operation == Arithmetic::Add ? 1 : -1}](Interval a, Interval b) {
                                    return Interval{
                                        checked_narrow<std::int32_t>(a.months + sign * b.months, "INTERVAL"),
                                        checked_narrow<std::int32_t>(a.days + sign * b.days, "INTERVAL"),
                                        checked_narrow<std::int64_t>(a.micros + sign * b.micros, "INTERVAL")};
                                  }));
}

/// Returns the unit that the first argument names, as an interval.
Interval parse_datetime_unit(CallSite& site) {
  static constexpr std::pair<std::string_view, Interval> kUnits[] = {{"YEAR", {12}},
                                                                     {"QUARTER", {3}},
                                                                     {"MONTH", {1}},
                                                                     {"WEEK", {0, 7}},
                                                                     {"DAY", {0, 1}},
                                                                     {"DAYOFYEAR", {0, 1}},
                                                                     {"HOUR", {0, 0, kMicrosPerHour}},
                                                                     {"MINUTE", {0, 0, kMicrosPerMinute}},
                                                                     {"SECOND", {0, 0, kMicrosPerSecond}},
                                                                     {"MILLISECOND", {0, 0, 1000}},
                                                                     {"MICROSECOND", {0, 0, 1}}};
  const Vector unit_name = site.get_constant(0, StringType);
  for (const auto& [name, unit] : kUnits) {
    if (equals_ignoring_case(name, unit_name.get_string(0))) return unit;
  }
  throw_error("INVALID_PARAMETER_VALUE.DATETIME_UNIT", "{} is not a unit such as YEAR, DAY or SECOND.",
              quote_identifier(unit_name.get_string(0)));
}

ExprPtr bind_timestamp_add(CallSite& site) {
  const Interval unit = parse_datetime_unit(site);
  site.coerce(1, LongType);
  if (site.type(2) != TypeId::TimestampNtz) site.coerce(2, TimestampType);
  const DataType type = site.type(2);
  return site.make_row_builder_expr(type, [unit,
                                           zone = type == TypeId::Timestamp ? site.settings.time_zone : TimeZone()](
                                              Vectors args, std::size_t row, VectorBuilder& out) {
    const int128 count = args[1].get_integer(row);
    try {
      const Interval interval{checked_narrow<std::int32_t>(count * unit.months, "TIMESTAMP"),
                              checked_narrow<std::int32_t>(count * unit.days, "TIMESTAMP"),
                              checked_narrow<std::int64_t>(count * unit.micros, "TIMESTAMP")};
      out.append(shift_instant(args[2].at<std::int64_t>(row), interval, 1, zone));
    } catch (const Error& error) {
      if (error.condition() != "ARITHMETIC_OVERFLOW") throw;
      throw_error("DATETIME_OVERFLOW", "Adding {} units in `timestampadd` overflows the range of TIMESTAMP.", count);
    }
  });
}

/// Counts the complete units between the two local times.
ExprPtr bind_timestamp_difference(CallSite& site) {
  const Interval unit = parse_datetime_unit(site);
  site.coerce_all(TimestampType, 1);
  return site.make_row_builder_expr(LongType, [unit, zone = site.settings.time_zone](Vectors args, std::size_t row,
                                                                                     VectorBuilder& out) {
    const auto get_position = [&](const Vector& time) -> int128 {
      const std::int64_t local = zone.to_local(time.at<std::int64_t>(row));
      if (unit.months == 0) return local;
      // Treats every month as 32 days, so that a partial month truncates.
      const CivilDate date = to_civil_date(micros_to_days(local));
      return int128{(date.year * 12 + date.month) * 32 + date.day} * kMicrosPerDay + floor_mod(local, kMicrosPerDay);
    };
    out.append(checked_narrow<std::int64_t>((get_position(args[2]) - get_position(args[1])) /
                                                ((unit.months * 32 + unit.days) * kMicrosPerDay + unit.micros),
                                            "BIGINT"));
  });
}

}  // namespace

std::int64_t resolve_local_time(std::int64_t local_micros, std::int64_t preferred_offset, const TimeZone& zone) {
  const auto instant = checked_narrow<std::int64_t>(int128{local_micros} - preferred_offset, "TIMESTAMP");
  return zone.get_offset(instant) == preferred_offset ? instant : zone.to_instant(local_micros);
}

std::int64_t shift_instant(std::int64_t instant, const Interval& interval, int sign, const TimeZone& zone) {
  const auto shift_local_time = [&](std::int64_t months, std::int64_t days) {
    const std::int64_t local = zone.to_local(instant);
    const int128 date = add_months(micros_to_days(local), months) + days;
    const auto shifted =
        checked_narrow<std::int64_t>(date * kMicrosPerDay + floor_mod(local, kMicrosPerDay), "TIMESTAMP");
    return resolve_local_time(shifted, zone.get_offset(instant), zone);
  };
  if (interval.months != 0) instant = shift_local_time(std::int64_t{sign} * interval.months, 0);
  if (interval.days != 0) instant = shift_local_time(0, std::int64_t{sign} * interval.days);
  return checked_narrow<std::int64_t>(instant + int128{sign} * interval.micros, "TIMESTAMP");
}

Interval get_interval(const Vector& vector, std::size_t row) {
  if (vector.type == TypeId::CalendarInterval) return vector.at<Interval>(row);
  if (vector.type == TypeId::YearMonthInterval) return {.months = vector.at<std::int32_t>(row)};
  const auto micros = vector.at<std::int64_t>(row);
  return {0, static_cast<std::int32_t>(micros / kMicrosPerDay), micros % kMicrosPerDay};
}

ExprPtr bind_time_arithmetic(CallSite& site, Arithmetic operation, EvalMode eval_mode) {
  const bool is_add = operation == Arithmetic::Add;
  const bool is_add_or_subtract = is_add || operation == Arithmetic::Subtract;
  if (is_add ? is_datetime(site.type(1)) || site.type(1) == TypeId::String
             : operation == Arithmetic::Multiply && is_interval(site.type(1))) {
    std::swap(site.args[0], site.args[1]);
  }
  const DataType left = site.type(0);
  const DataType right = site.type(1);
  if (is_add_or_subtract && is_interval(right) && (is_datetime(left) || left == TypeId::String)) {
    const ExprPtr shifted = bind_shift(site, is_add ? 1 : -1, eval_mode);
    return left == TypeId::String ? site.cast(shifted, StringType) : shifted;
  }
  if (is_add_or_subtract && left == TypeId::Date &&
      ((is_integral(right) && right != TypeId::Long) || (is_add && right == TypeId::Null))) {
    return site.call(is_add ? "date_add" : "date_sub", site.args);
  }
  const auto is_datetime_like = [](const DataType& type) {
    return is_datetime(type) || type == TypeId::String || type == TypeId::Null;
  };
  if (operation == Arithmetic::Subtract && is_datetime_like(left) && is_datetime_like(right))
    return bind_difference(site);
  if (is_add && is_datetime(left) && right == TypeId::Null) return make_null_literal(left);
  const bool has_same_type_id = left.id() == right.id() || left == TypeId::Null || right == TypeId::Null;
  if (is_interval(left) && !is_interval(right) &&
      (operation == Arithmetic::Multiply || operation == Arithmetic::Divide)) {
    return (is_ansi_interval(left) ? bind_scaling : bind_calendar_scaling)(site, operation, eval_mode);
  }
  if (has_same_type_id && !is_datetime(left) &&
      (is_add_or_subtract || (is_ansi_interval(left) && operation == Arithmetic::IntegralDivide))) {
    return bind_interval_pair(site, operation, eval_mode);
  }
  site.throw_invalid_arguments("BINARY_OP_DIFF_TYPES", fmt::format("the operator is not defined for \"{}\" and \"{}\"",
                                                                   left.sql(), right.sql()));
}

void register_datetime_arithmetic_functions(FunctionRegistry& registry) {
  registry.add("timestampadd", 3, bind_timestamp_add);
  registry.add("timestampdiff", 3, bind_timestamp_difference);
  registry.add("date_add dateadd", 2, [](CallSite& site) { return bind_day_shift(site, 1); })
      .set_display_name("date_add");
  registry.add("date_sub", 2, [](CallSite& site) { return bind_day_shift(site, -1); });
  registry.add_scalar("datediff date_diff", [](Date end, Date start) {
    return static_cast<std::int32_t>(std::int64_t{end.days} - start.days);
  });
  registry.add_scalar("add_months", [](Date date, std::int32_t months) {
    return Date{checked_narrow<std::int32_t>(add_months(date.days, months), "DATE")};
  });
}

}  // namespace tenon
