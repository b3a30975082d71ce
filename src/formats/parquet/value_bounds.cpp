#include "formats/parquet/value_bounds.hpp"

#include "vector/builder.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"
#include "vector/value_range.hpp"

namespace tenon {
namespace {

template <class T>
Vector make_pair_vector(const DataType& type, T min, T max) {
  const TypedBuffer<T> min_max(2, min);
  min_max[1] = max;
  return Vector::make_flat(type, min_max);
}

/// For a type that is at most 64 bits wide.
Vector compute_integer_min_max(const Vector& values) {
  const ValueRange range = compute_value_range(values);
  return visit_number(values.type, [&]<class T>(T) {
    return make_pair_vector(values.type, from_ordered_integer<T>(range.min), from_ordered_integer<T>(range.max));
  });
}

}  // namespace

Vector compute_min_max(const DataType& type, std::span<const Vector> vectors) {
  return visit_scalar(type, [&]<class T>(T) {
    std::optional<std::pair<T, T>> min_max;
    for (const Vector& vector : vectors) {
      if (vector.size == 0) continue;
      const Vector flat = fits_in_word(type) ? compute_integer_min_max(vector) : flatten(vector);
      auto [min, max] = min_max.value_or(std::pair(flat.data<T>()[0], flat.data<T>()[0]));
      for (const T& value : std::span(flat.data<T>(), flat.size)) {
        if (is_less(value, min)) [[unlikely]]
          min = value;
        if (is_less(max, value)) [[unlikely]]
          max = value;
      }
      min_max = {min, max};
    }
    return min_max ? make_pair_vector(type, min_max->first, min_max->second) : Vector{.type = type};
  });
}

Vector compute_dictionary_min_max(const Vector& dictionary, std::span<const Vector> codes) {
  const TypedBuffer<std::uint8_t> referenced_mask(dictionary.size, 0);
  std::uint8_t* __restrict is_referenced = referenced_mask.data();
  for (const Vector& vector : codes) {
    for (const RowIndex code : RowIndices(vector.data<RowIndex>(), vector.size)) is_referenced[code] = 1;
  }
  const Vector entries = take(dictionary, mask_to_indices(is_referenced, dictionary.size));
  return compute_min_max(dictionary.type, {&entries, 1});
}

Vector copy_bounds(const Vector& min_max, bool truncates) {
  if (min_max.size == 0 || !is_string_or_binary(min_max.type)) return min_max;
  const auto truncated = truncates ? truncate_bounds(min_max.get_string(0), min_max.get_string(1)) : std::nullopt;
  VectorBuilder copy(min_max.type, 2);
  copy.append_string(truncated ? truncated->first : min_max.get_string(0));
  copy.append_string(truncated ? truncated->second : min_max.get_string(1));
  return copy.finish();
}

std::optional<std::pair<std::string, std::string>> truncate_bounds(std::string_view min, std::string_view max) {
  constexpr std::size_t kMaxLength = 64;
  constexpr std::uint8_t kMaxAscii = 0x7F;
  const auto is_continuation = [](char byte) { return (byte & 0xC0) == 0x80; };
  std::size_t min_length = std::min(min.size(), kMaxLength);
  while (min_length > 0 && min_length < min.size() && is_continuation(min[min_length])) --min_length;
  std::pair bounds{std::string(min.substr(0, min_length)), std::string(max.substr(0, kMaxLength))};
  if (max.size() <= kMaxLength) return bounds;
  // Incrementing either kind of byte leaves a valid character, unless more bytes of it follow.
  const auto can_increment = [&](std::size_t index) {
    const auto next_byte = static_cast<std::uint8_t>(max[index] + 1);
    return static_cast<std::uint8_t>(max[index]) < kMaxAscii ||
           (is_continuation(max[index]) && is_continuation(static_cast<char>(next_byte)) &&
            !is_continuation(max[index + 1]));
  };
  while (!bounds.second.empty() && !can_increment(bounds.second.size() - 1)) bounds.second.pop_back();
  if (bounds.second.empty()) return std::nullopt;
  ++bounds.second.back();
  return bounds;
}

}  // namespace tenon
