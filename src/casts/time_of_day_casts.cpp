#include "casts/converters.hpp"
#include "vector/text/time_of_day.hpp"

// Casts to and from TIME. A cast to a timestamp needs the current date, and is bound as `make_timestamp`.
namespace tenon {
namespace {

Converter make_converter_to_time(const DataType& source_type, const DataType& target_type, const CastRules& rules) {
  const std::int64_t unit = get_time_unit(target_type);
  if (source_type == TypeId::String) {
    return make_row_converter<std::string_view>(target_type, [unit](std::string_view text) {
      return parse_time_of_day(text).transform(
          [unit](std::int64_t nanos) { return truncate_time_of_day(nanos, unit); });
    });
  }
  if (source_type == TypeId::Time)
    return make_row_converter<std::int64_t>(target_type,
                                            [unit](std::int64_t nanos) { return truncate_time_of_day(nanos, unit); });
  if (!is_timestamp(source_type)) return {};
  const TimeZone zone = source_type == TypeId::Timestamp ? rules.zone : TimeZone();
  return make_row_converter<std::int64_t>(target_type, [unit, zone](std::int64_t micros) {
    return truncate_time_of_day(floor_mod(zone.to_local(micros), kMicrosPerDay) * kNanosPerMicro, unit);
  });
}

/// The number is the count of seconds since midnight.
Converter make_converter_from_time(const DataType& target_type, const CastRules& rules) {
  if (is_integral(target_type)) {
    return chain_converters(
        make_row_converter<std::int64_t>(LongType, [](std::int64_t nanos) { return nanos / kNanosPerSecond; }),
        make_number_converter(LongType, target_type, {true, {}}));
  }
  if (target_type != TypeId::Decimal) return {};
  const DataType seconds_type = DataType::decimal(kSecondsOfDayDigits + kMaxTimePrecision, kMaxTimePrecision);
  return chain_converters([seconds_type](const Vector& times) { return times.reinterpret_type(seconds_type); },
                          make_number_converter(seconds_type, target_type, rules));
}

}  // namespace

Converter make_time_of_day_converter(const DataType& source_type, const DataType& target_type, const CastRules& rules) {
  if (target_type == TypeId::Time) return make_converter_to_time(source_type, target_type, rules);
  return source_type == TypeId::Time ? make_converter_from_time(target_type, rules) : Converter();
}

}  // namespace tenon
