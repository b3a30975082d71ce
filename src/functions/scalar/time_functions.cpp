#include "functions/scalar/time_functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "casts/checked_map.hpp"
#include "casts/invariant_divisor.hpp"
#include "common/strings.hpp"
#include "functions/cast_expressions.hpp"
#include "vector/text/datetime_pattern.hpp"
#include "vector/text/format.hpp"
#include "vector/text/time_of_day.hpp"

namespace tenon {
namespace {

using std::int32_t;
using std::int64_t;
using std::string_view;

constexpr int kMicrosScale = DataType::kDefaultTimePrecision;

/// Accepts a TIME or NULL, and if `accepts_string` a STRING.
DataType coerce_time(CallSite& site, std::size_t index, bool accepts_string = false) {
  if (accepts_string && site.type(index) == TypeId::String) site.coerce(index, TimeType);
  return site.require_type(index, TypeId::Time);
}

DateTimePattern compile_pattern(string_view pattern) { return DateTimePattern(pattern); }

std::optional<int64_t> find_unit(string_view name) {
  static constexpr std::pair<string_view, int64_t> kUnits[] = {{"HOUR", kNanosPerHour},
                                                               {"MINUTE", kNanosPerMinute},
                                                               {"SECOND", kNanosPerSecond},
                                                               {"MILLISECOND", kNanosPerMilli},
                                                               {"MICROSECOND", kNanosPerMicro}};
  for (const auto& [unit_name, nanos] : kUnits) {
    if (equals_ignoring_case(name, unit_name)) return nanos;
  }
  return std::nullopt;
}

int64_t parse_unit(string_view name) {
  if (const std::optional<int64_t> nanos = find_unit(name)) return *nanos;
  throw_error("INVALID_PARAMETER_VALUE.TIME_UNIT",
              "The parameter `unit` must be HOUR, MINUTE, SECOND, MILLISECOND or MICROSECOND, but is '{}'.",
              truncate_for_message(name));
}

ExprPtr bind_make_time(CallSite& site) {
  site.coerce(0, IntegerType);
  site.coerce(1, IntegerType);
  site.coerce(2, DataType::decimal(16, kMicrosScale));
  const auto make_time = [](int32_t hour, int32_t minute, int64_t micros) -> int64_t {
    if (hour < 0 || hour >= 24 || minute < 0 || minute >= 60 || micros < 0 || micros >= kMicrosPerMinute) {
      throw_error("DATETIME_FIELD_OUT_OF_BOUNDS.WITHOUT_SUGGESTION", "The fields {}:{}:{} are not a valid time.", hour,
                  minute, floor_div(micros, kMicrosPerSecond));
    }
    return hour * kNanosPerHour + minute * kNanosPerMinute + micros * kNanosPerMicro;
  };
  return site.make_expr(TimeType, make_row_kernel<int32_t, int32_t, int64_t>(TimeType, make_time), true);
}

ExprPtr bind_to_time(CallSite& site) {
  for (std::size_t i = 0; i < site.args.size(); ++i) site.require_type(i, TypeId::String);
  const auto check_parsed = [is_try = site.name == "try_to_time"](std::optional<int64_t> nanos, string_view text) {
    if (nanos) return std::optional(truncate_time_of_day(*nanos, kNanosPerMicro));
    if (!is_try)
      throw_error("CANNOT_PARSE_TIME",
                  "The text '{}' is not a time in the expected format. Use `try_to_time` to get NULL instead.",
                  truncate_for_message(text));
    return nanos;
  };
  const auto parse = [=](string_view text) { return check_parsed(parse_time_of_day(text), text); };
  const auto parse_with_pattern = [=](string_view text, string_view pattern) {
    return check_parsed(get_cached(pattern, compile_pattern).parse_time_of_day(text), text);
  };
  return site.make_expr(TimeType,
                        site.args.size() == 1 ? make_row_kernel<string_view>(TimeType, parse)
                                              : make_row_kernel<string_view, string_view>(TimeType, parse_with_pattern),
                        true);
}

ExprPtr bind_format(CallSite& site) {
  site.coerce(1, StringType);
  const auto format_time = [](int64_t nanos, string_view pattern) -> string_view {
    std::string& text = get_scratch_string();
    get_cached(pattern, compile_pattern).append_time_of_day(text, nanos);
    return text;
  };
  return site.make_expr(StringType, make_row_kernel<int64_t, string_view>(StringType, format_time));
}

ExprPtr bind_current_time(CallSite& site) {
  const auto precision = site.get_constant(0, IntegerType).at<int32_t>(0);
  if (precision < 0 || precision > kMaxTimePrecision)
    site.throw_invalid_arguments("VALUE_OUT_OF_RANGE",
                                 fmt::format("`precision` must be from 0 to 9, but is {}", precision));
  return site.cast(site.call("now", {}), DataType::time(precision));
}

/// Returns the whole `Unit`s in the last incomplete `Period`.
template <class Result, int64_t Period, int64_t Unit>
ExprPtr bind_unit_count(CallSite& site) {
  coerce_time(site, 0);
  const auto count_units = [](std::uint64_t nanos) { return static_cast<Result>(nanos % Period / Unit); };
  return site.make_expr(kTypeOf<Result>, make_vector_kernel<std::uint64_t>(kTypeOf<Result>, count_units), true);
}

ExprPtr bind_truncation(CallSite& site) {
  site.coerce(0, StringType);
  const DataType type = coerce_time(site, 1, true);
  const auto truncate = [](string_view unit, int64_t nanos) {
    return truncate_time_of_day(nanos, get_cached(unit, parse_unit));
  };
  return site.make_expr(type, make_row_kernel<string_view, int64_t>(type, truncate), true);
}

ExprPtr bind_time_difference(CallSite& site) {
  site.coerce(0, StringType);
  coerce_time(site, 1, true);
  coerce_time(site, 2, true);
  const auto count_units = [](string_view unit, int64_t start, int64_t end) {
    return (end - start) / get_cached(unit, parse_unit);
  };
  const auto evaluate_batch = [=](Vectors args, std::size_t row_count) {
    const std::optional<int64_t> unit =
        args[0].is_constant() && !args[0].is_null(0) ? find_unit(args[0].get_string(0)) : std::nullopt;
    if (!unit) return map_rows<string_view, int64_t, int64_t>(LongType, args, row_count, count_units);
    return map_rows<int64_t, int64_t>(LongType, args.subspan(1), row_count,
                                      [divisor = InvariantDivisor(*unit)](int64_t start, int64_t end) {
                                        const auto count = static_cast<int64_t>(divisor.divide(std::abs(end - start)));
                                        return end < start ? -count : count;
                                      });
  };
  return site.make_expr(LongType, {.eager = evaluate_batch}, true);
}

ExprPtr bind_from_count(CallSite& site, int64_t unit) {
  if (!is_integral(site.type(0)) && site.type(0) != TypeId::Null) site.throw_type_mismatch(0, "INTEGRAL");
  site.coerce(0, LongType);
  return site.make_expr(
      TimeType, make_row_kernel<int64_t>(TimeType, [unit](int64_t count) { return to_time_of_day(count, unit); }),
      true);
}

/// Returns nullopt if the seconds at `row` are not a whole number of nanoseconds in the range of BIGINT.
std::optional<int64_t> convert_seconds_to_nanos(const Vector& seconds, std::size_t row) {
  if (seconds.type == TypeId::Double) {
    const double nanos = seconds.at<double>(row) * kNanosPerSecond;
    return std::abs(nanos) < 0x1p63 ? std::optional(static_cast<int64_t>(nanos)) : std::nullopt;
  }
  const int128 unscaled = seconds.get_integer(row);
  const auto nanos = rescale(unscaled, seconds.type.scale(), kMaxTimePrecision);
  if (!nanos || *nanos != static_cast<int64_t>(*nanos) ||
      rescale(*nanos, kMaxTimePrecision, seconds.type.scale()) != unscaled)
    return std::nullopt;
  return static_cast<int64_t>(*nanos);
}

ExprPtr bind_from_seconds(CallSite& site) {
  if (is_integral(site.type(0)) || site.type(0) == TypeId::Null) return bind_from_count(site, kNanosPerSecond);
  if (!is_numeric(site.type(0))) site.throw_type_mismatch(0, "NUMERIC");
  if (is_floating(site.type(0))) site.coerce(0, DoubleType);
  return site.make_row_builder_expr(TimeType, [](Vectors args, std::size_t row, VectorBuilder& out) {
    const std::optional<int64_t> nanos = convert_seconds_to_nanos(args[0], row);
    if (!nanos) {
      throw_error("DATETIME_FIELD_OUT_OF_BOUNDS.WITHOUT_SUGGESTION", "{} seconds cannot be represented as a TIME.",
                  format_value(args[0], row));
    }
    out.append(truncate_time_of_day(to_time_of_day(*nanos, 1), kNanosPerMicro));
  });
}

ExprPtr bind_to_seconds(CallSite& site) {
  coerce_time(site, 0);
  return make_explicit_cast(site.args[0], DataType::decimal(14, kMicrosScale), site.settings);
}

/// The arguments are a date, a time, and optionally a zone.
ExprPtr bind_timestamp_from_time(CallSite& site, const DataType& type) {
  site.require_type(0, TypeId::Date);
  coerce_time(site, 1);
  const auto combine = [](int32_t days, int64_t nanos, const TimeZone& zone) {
    const std::optional<int64_t> local = try_to_epoch_micros(days, nanos / kNanosPerMicro);
    if (!local) throw_overflow("TIMESTAMP");
    return zone.to_instant(*local);
  };
  if (site.args.size() == 2) {
    const TimeZone zone = type == TypeId::Timestamp ? site.settings.time_zone : TimeZone();
    return site.make_expr(type, make_row_kernel<int32_t, int64_t>(
                                    type, [=](int32_t days, int64_t nanos) { return combine(days, nanos, zone); }));
  }
  site.require_type(2, TypeId::String);
  const auto combine_in_zone = [=, is_try = site.name.starts_with("try_")](int32_t days, int64_t nanos,
                                                                           string_view zone_name) {
    const std::optional<TimeZone>& zone = get_cached(zone_name, TimeZone::find);
    if (!zone && is_try) return std::optional<int64_t>();
    return std::optional(combine(days, nanos, zone ? *zone : TimeZone::from_name(zone_name)));
  };
  return site.make_expr(type, make_row_kernel<int32_t, int64_t, string_view>(type, combine_in_zone), true);
}

ExprPtr bind_time_shift(CallSite& site, int sign, EvalMode eval_mode) {
  const bool has_fraction = site.type(1).endField() == IntervalField::Second;
  const DataType type = DataType::time(std::max(site.type(0).precision(), has_fraction ? kMicrosScale : 0));
  const auto shift = [=](int64_t nanos, int64_t micros) -> std::optional<int64_t> {
    const int128 result = nanos + int128{sign} * micros * kNanosPerMicro;
    if (is_time_of_day(result)) return static_cast<int64_t>(result);
    if (eval_mode == EvalMode::Try) return std::nullopt;
    if (result != static_cast<int64_t>(result)) throw_overflow("BIGINT");
    char text[kMaxScalarTextLength];
    throw_error("DATETIME_OVERFLOW", "Adding {} microseconds to TIME '{}' gives a result outside the day.",
                int128{sign} * micros, string_view(text, write_time_of_day(text, nanos)));
  };
  const auto try_shift = [sign](int64_t& result, int64_t nanos, int64_t micros) {
    const int64_t bounded_micros = std::clamp(micros, -kMicrosPerDay, kMicrosPerDay);
    return !__builtin_add_overflow(nanos, bounded_micros * sign * kNanosPerMicro, &result) && is_time_of_day(result);
  };
  const auto evaluate_batch = [=](Vectors args, std::size_t row_count) {
    std::optional<Vector> results = try_map_all<int64_t, int64_t, int64_t>(type, args, row_count, try_shift);
    return results ? *std::move(results) : map_rows<int64_t, int64_t>(type, args, row_count, shift);
  };
  return site.make_expr(type, {.eager = evaluate_batch}, true);
}

void add_overload(FunctionRegistry& registry, string_view name, std::size_t arg_count, Binder bind) {
  registry.add(name, arg_count, std::move(bind)).first_type = TypeId::Time;
}

}  // namespace

ExprPtr bind_time_of_day_arithmetic(CallSite& site, Arithmetic operation, EvalMode eval_mode) {
  const bool is_add = operation == Arithmetic::Add;
  if (is_add && site.type(1) == TypeId::Time) std::swap(site.args[0], site.args[1]);
  for (const std::size_t i : {0, 1}) {
    if (site.type(i) == TypeId::Null) site.coerce(i, is_add ? DataType(TypeId::DayTimeInterval) : site.type(1 - i));
  }
  if (site.type(0) == TypeId::Time && (is_add || operation == Arithmetic::Subtract)) {
    if (site.type(1) == TypeId::DayTimeInterval) return bind_time_shift(site, is_add ? 1 : -1, eval_mode);
    if (site.type(1) == TypeId::Time && !is_add) {
      const DataType type = DataType::interval(IntervalField::Hour, IntervalField::Second);
      const auto subtract = [](int64_t end, int64_t start) { return (end - start) / kNanosPerMicro; };
      return site.make_expr(type, make_row_kernel<int64_t, int64_t>(type, subtract, false), true);
    }
  }
  site.throw_invalid_arguments("BINARY_OP_DIFF_TYPES", fmt::format("the operator is not defined for \"{}\" and \"{}\"",
                                                                   site.type(0).sql(), site.type(1).sql()));
}

ExprPtr bind_time_of_day_field(CallSite& site, string_view function, string_view field) {
  const ExprPtr time = site.args[1];
  if (function == "hour" || function == "minute") return site.call(function, {time});
  if (function != "second") {
    throw_error("INVALID_EXTRACT_FIELD", "Cannot extract {} from a value of the type \"{}\".", quote_identifier(field),
                time->type.sql());
  }
  const DataType type = DataType::decimal(2 + time->type.precision(), time->type.precision());
  const auto get_seconds = [unit = get_time_unit(time->type)](int64_t nanos) { return nanos % kNanosPerMinute / unit; };
  return site.make_named_expr("[seconds_of_minute]", type, {time}, make_vector_kernel<int64_t>(type, get_seconds),
                              true);
}

void check_time_call_enabled(string_view function, const Exprs& args, const DataType& result_type,
                             const Settings& settings) {
  constexpr string_view kFunctions[] = {"+",         "-",      "date_part", "datepart", "extract", "hour",
                                        "make_time", "minute", "second",    "time",     "to_time", "try_to_time"};
  const auto time_arg = std::ranges::find_if(args, [](const ExprPtr& arg) { return arg->type == TypeId::Time; });
  const DataType& type = time_arg == args.end() ? result_type : (*time_arg)->type;
  if (type == TypeId::Time && (function.starts_with("time_") || std::ranges::contains(kFunctions, function)))
    check_time_type_enabled(type, settings);
}

void register_time_functions(FunctionRegistry& registry) {
  registry.add("make_time", 3, bind_make_time);
  registry.add("to_time", {1, 2}, bind_to_time);
  registry.add("try_to_time", {1, 2}, bind_to_time).set_label_formatter([](const std::vector<std::string>& args) {
    return fmt::format("try_to_time({})", format_call_label("to_time", args));
  });
  registry.add("time", 1, [](CallSite& site) { return make_explicit_cast(site.args[0], TimeType, site.settings); })
      .set_label_format("{}");
  registry.add("current_time localtime", 1, bind_current_time)
      .set_display_name("current_time")
      .set_default_args({make_int_literal(kMicrosScale)});
  registry.add("time_trunc", 2, bind_truncation);
  registry.add("time_diff", 3, bind_time_difference);
  registry.add("time_from_seconds", 1, bind_from_seconds);
  registry.add("time_from_millis", 1, [](CallSite& site) { return bind_from_count(site, kNanosPerMilli); });
  registry.add("time_from_micros", 1, [](CallSite& site) { return bind_from_count(site, kNanosPerMicro); });
  registry.add("time_to_seconds", 1, bind_to_seconds);
  registry.add("time_to_millis", 1, bind_unit_count<int64_t, kNanosPerDay, kNanosPerMilli>);
  registry.add("time_to_micros", 1, bind_unit_count<int64_t, kNanosPerDay, kNanosPerMicro>);
  add_overload(registry, "hour", 1, bind_unit_count<int32_t, kNanosPerDay, kNanosPerHour>);
  add_overload(registry, "minute", 1, bind_unit_count<int32_t, kNanosPerHour, kNanosPerMinute>);
  add_overload(registry, "second", 1, bind_unit_count<int32_t, kNanosPerMinute, kNanosPerSecond>);
  add_overload(registry, "date_format", 2, bind_format);
  const auto bind_instant = [](CallSite& site) { return bind_timestamp_from_time(site, TimestampType); };
  registry.add("make_timestamp make_timestamp_ltz", {2, 3}, bind_instant).set_display_name("make_timestamp");
  registry.add("try_make_timestamp try_make_timestamp_ltz", {2, 3}, bind_instant);
  registry.add("make_timestamp_ntz try_make_timestamp_ntz", 2,
               [](CallSite& site) { return bind_timestamp_from_time(site, TimestampNTZType); });
}

}  // namespace tenon
