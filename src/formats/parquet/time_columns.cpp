#include "formats/parquet/time_columns.hpp"

#include "casts/checked_map.hpp"
#include "vector/text/time_of_day.hpp"

namespace tenon {

std::optional<std::int64_t> find_time_unit(const parquet::ColumnDescriptor& column) {
  using Unit = parquet::LogicalType::TimeUnit;
  if (!column.logical_type()->is_time()) return std::nullopt;
  const Unit::unit unit = static_cast<const parquet::TimeLogicalType&>(*column.logical_type()).time_unit();
  if (unit == Unit::MILLIS) return kNanosPerMilli;
  return unit == Unit::MICROS ? kNanosPerMicro : 1;
}

Vector convert_to_times(const Vector& counts, std::int64_t unit, const DataType& type) {
  const std::int64_t type_unit = get_time_unit(type);
  return visit_integer(counts.type, [&]<class T>(T) {
    const auto scale = [unit, count_limit = static_cast<std::uint64_t>(kNanosPerDay / unit)](std::int64_t& nanos,
                                                                                             T count) {
      nanos = static_cast<std::int64_t>(static_cast<std::uint64_t>(count) * static_cast<std::uint64_t>(unit));
      return static_cast<std::uint64_t>(count) < count_limit;
    };
    if (type_unit <= unit && sizeof(T) <= sizeof(std::int64_t)) {
      if (auto times = try_map_all<std::int64_t, T>(type, {&counts, 1}, counts.size, scale)) return *std::move(times);
    }
    return map_rows<T>(type, {&counts, 1}, counts.size, [=](T count) {
      const std::int64_t nanos = to_time_of_day(count, unit);
      return type_unit > unit ? truncate_time_of_day(nanos, type_unit) : nanos;
    });
  });
}

}  // namespace tenon
