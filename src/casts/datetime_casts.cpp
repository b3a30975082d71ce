#include <cmath>

#include "casts/converters.hpp"
#include "types/decimal.hpp"

namespace tenon {
namespace {

const DataType& get_seconds_decimal_type() {
  static const DataType kType = DataType::decimal(38, 6);
  return kType;
}

Converter make_datetime_converter(const DataType& source_type, const DataType& target_type,
                                  const TimeZone& session_zone) {
  const TimeZone from_zone = source_type == TypeId::Timestamp ? session_zone : TimeZone();
  const TimeZone to_zone = target_type == TypeId::Timestamp ? session_zone : TimeZone();
  if (source_type == TypeId::Date) {
    return make_row_converter<std::int32_t>(target_type, [to_zone](std::int32_t days) {
      const auto local = try_to_epoch_micros(days, 0);
      return local ? std::optional(to_zone.to_instant(*local)) : std::nullopt;
    });
  }
  if (target_type == TypeId::Date) {
    return make_row_converter<std::int64_t>(
        target_type, [from_zone](std::int64_t micros) { return micros_to_days(from_zone.to_local(micros)); });
  }
  return make_row_converter<std::int64_t>(
      target_type, [=](std::int64_t micros) { return to_zone.to_instant(from_zone.to_local(micros)); });
}

/// Converts to a count of `unit`s. Integers round down for timestamps and toward zero for intervals.
Converter make_time_to_number_converter(const DataType& source_type, const DataType& target_type, std::int64_t unit,
                                        const CastRules& rules) {
  return visit_integer(source_type, [&]<class SourceValue>(SourceValue) {
    if (source_type == TypeId::Timestamp && !is_integral(target_type)) {
      const auto to_seconds = [](SourceValue micros) { return static_cast<double>(micros) / kMicrosPerSecond; };
      return chain_converters(make_row_converter<SourceValue>(DoubleType, to_seconds),
                              make_number_converter(DoubleType, target_type, rules));
    }
    if (unit == kMicrosPerSecond && !is_integral(target_type)) {
      return chain_converters(make_row_converter<SourceValue>(get_seconds_decimal_type(),
                                                              [](SourceValue micros) { return int128{micros}; }),
                              make_number_converter(get_seconds_decimal_type(), target_type, rules));
    }
    const auto count_units = [unit, rounds_down = source_type == TypeId::Timestamp](SourceValue value) {
      return rounds_down ? floor_div(value, unit) : value / unit;
    };
    return chain_converters(make_row_converter<SourceValue>(LongType, count_units),
                            make_number_converter(LongType, target_type, {true, {}}));
  });
}

/// Fractions of a microsecond are truncated. As in Spark, integers saturate, and so do doubles with ANSI off.
Converter make_seconds_to_timestamp_converter(const DataType& source_type, const CastRules& rules) {
  if (is_floating(source_type)) {
    const auto to_micros = [](double seconds) {
      return std::isfinite(seconds) ? std::optional(seconds * kMicrosPerSecond) : std::nullopt;
    };
    const Converter to_long = chain_converters(chain_converters(make_number_converter(source_type, DoubleType, rules),
                                                                make_row_converter<double>(DoubleType, to_micros)),
                                               make_number_converter(DoubleType, LongType, rules));
    return chain_converters(to_long, [](const Vector& micros) { return micros.reinterpret_type(TimestampType); });
  }
  const auto to_micros = [scale = source_type.scale(),
                          saturates = is_integral(source_type)](int128 value) -> std::optional<std::int64_t> {
    constexpr int kMicrosScale = 6;
    const auto micros =
        scale > kMicrosScale ? value / kPowersOfTen[scale - kMicrosScale] : rescale(value, scale, kMicrosScale);
    if (!micros) return std::nullopt;
    const auto clamped = static_cast<std::int64_t>(std::clamp<int128>(*micros, INT64_MIN, INT64_MAX));
    return saturates || clamped == *micros ? std::optional(clamped) : std::nullopt;
  };
  return chain_converters(
      make_number_converter(source_type, DataType::decimal(DataType::kMaxPrecision, source_type.scale()), rules),
      make_row_converter<int128>(TimestampType, to_micros));
}

/// A fraction of `unit` is rounded to months or microseconds.
Converter make_number_to_interval_converter(const DataType& source_type, const DataType& target_type, std::int64_t unit,
                                            const CastRules& rules) {
  const auto convert = visit_integer(target_type, [&]<class TargetValue>(TargetValue) {
    return make_row_converter<int128>(target_type, [unit, scale = source_type.scale()](int128 count) {
      const auto value = multiply_decimals({count, scale}, {unit, 0}, 0);
      return value && *value == static_cast<TargetValue>(*value) ? std::optional(static_cast<TargetValue>(*value))
                                                                 : std::nullopt;
    });
  });
  return chain_converters(
      make_number_converter(source_type, DataType::decimal(DataType::kMaxPrecision, source_type.scale()), rules),
      convert);
}

}  // namespace

Converter make_time_converter(const DataType& source_type, const DataType& target_type, const CastRules& rules) {
  if (is_datetime(source_type) && is_datetime(target_type))
    return make_datetime_converter(source_type, target_type, rules.zone);
  if (source_type == TypeId::Timestamp && is_numeric(target_type))
    return make_time_to_number_converter(source_type, target_type, kMicrosPerSecond, rules);
  if (is_numeric(source_type) && target_type == TypeId::Timestamp)
    return make_seconds_to_timestamp_converter(source_type, rules);
  const auto is_exact = [](const DataType& type) { return is_numeric(type) && !is_floating(type); };
  if (is_ansi_interval(source_type) && is_exact(target_type))
    return make_time_to_number_converter(source_type, target_type, get_interval_unit(source_type.endField()), rules);
  if (is_exact(source_type) && is_ansi_interval(target_type))
    return make_number_to_interval_converter(source_type, target_type, get_interval_unit(target_type.endField()),
                                             rules);
  if (is_ansi_interval(source_type) && source_type.id() == target_type.id()) {
    const std::int64_t unit =
        target_type.endField() == IntervalField::Second ? 1 : get_interval_unit(target_type.endField());
    return visit_integer(target_type, [&]<class T>(T) {
      return make_row_converter<T>(target_type, [unit](T value) { return static_cast<T>(value - value % unit); });
    });
  }
  if (rules.ansi) return {};
  if (source_type == TypeId::Date && (is_numeric(target_type) || target_type == TypeId::Boolean)) {
    return [target_type](const Vector& input) { return Vector::make_null(target_type, input.size); };
  }
  if (source_type == TypeId::Timestamp && target_type == TypeId::Boolean)
    return make_number_converter(LongType, target_type, rules);
  if (source_type == TypeId::Boolean && target_type == TypeId::Timestamp) {
    return make_row_converter<bool>(target_type, [](bool value) { return std::int64_t{value}; });
  }
  return {};
}

}  // namespace tenon
