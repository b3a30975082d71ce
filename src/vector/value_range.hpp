#pragma once

#include <optional>
#include "vector/vector.hpp"

namespace tenon {

/// The minimum and maximum of some values, as ordered integers (see to_ordered_integer).
struct ValueRange {
  std::int64_t min;
  std::int64_t max;
};

inline constexpr ValueRange kEmptyRange{INT64_MAX, INT64_MIN};

/// Returns max - min, or zero for an empty range.
inline std::uint64_t get_range_width(const ValueRange& range) {
  return range.min > range.max ? 0 : static_cast<std::uint64_t>(range.max) - static_cast<std::uint64_t>(range.min);
}

inline ValueRange merge_ranges(const ValueRange& left, const ValueRange& right) {
  return {std::min(left.min, right.min), std::max(left.max, right.max)};
}

/// Returns whether to_ordered_integer supports the values of `type`.
inline bool fits_in_word(const DataType& type) {
  return !is_nested(type) && get_byte_width(type) <= sizeof(std::int64_t);
}

/// Ignores NULL rows. The type must satisfy fits_in_word.
ValueRange compute_value_range(const Vector& vector);
/// Returns the range of `vectors`, or nullopt if it is empty or wider than `max_width`, or if they are not stored as
/// integers of up to 64 bits.
std::optional<ValueRange> find_narrow_range(std::span<const Vector> vectors, std::uint64_t max_width);

}  // namespace tenon
