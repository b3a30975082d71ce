#include "vector/value_range.hpp"

#include "common/simd_dispatch.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"

namespace tenon {

ValueRange compute_value_range(const Vector& vector) {
  const Vector flat = flatten(vector.is_constant() ? vector.slice(0, std::min<std::size_t>(1, vector.size)) : vector);
  return visit_number(flat.type, [&]<class T>(T) {
    using Ordered = std::conditional_t<std::is_floating_point_v<T> || sizeof(T) == 16, std::int64_t, T>;
    const auto [min_value, max_value] =
        run_vectorized([values = flat.data<T>(), valid = flat.valid(), size = flat.size] {
          constexpr Ordered kMaxValue = std::numeric_limits<Ordered>::max();
          constexpr Ordered kMinValue = std::numeric_limits<Ordered>::min();
          Ordered low = kMaxValue;
          Ordered high = kMinValue;
          for (std::size_t row = 0; row < size; ++row) {
            const auto value = static_cast<Ordered>(to_ordered_integer(values[row]));
            const auto valid_bits = static_cast<Ordered>(!valid || valid[row] ? -1 : 0);
            low = std::min<Ordered>(low, (value & valid_bits) | (kMaxValue & ~valid_bits));
            high = std::max<Ordered>(high, (value & valid_bits) | (kMinValue & ~valid_bits));
          }
          return std::pair(low, high);
        });
    return min_value > max_value ? kEmptyRange : ValueRange{min_value, max_value};
  });
}

std::optional<ValueRange> find_narrow_range(std::span<const Vector> vectors, std::uint64_t max_width) {
  ValueRange range = kEmptyRange;
  for (const Vector& vector : vectors) {
    if (!fits_in_word(vector.type) || is_floating(vector.type)) return std::nullopt;
    range = merge_ranges(range, compute_value_range(vector));
    if (get_range_width(range) > max_width) return std::nullopt;
  }
  return range.min <= range.max ? std::optional(range) : std::nullopt;
}

}  // namespace tenon
