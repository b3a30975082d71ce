#include "execution/join/key_normalizer.hpp"

#include <mutex>

#include "common/simd_dispatch.hpp"
#include "runtime/parallel.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"
#include "vector/hash.hpp"
#include "vector/value_range.hpp"

namespace tenon {
namespace {

template <class T>
std::uint64_t get_offset(T value, std::int64_t min_value) {
  return static_cast<std::uint64_t>(to_ordered_integer(value)) - static_cast<std::uint64_t>(min_value);
}

/// Adds the offsets of `key`, times `multiplier`, to `normalized_keys`. A null-safe NULL is encoded as the maximum
/// offset plus 1.
template <class T>
void pack_key_column(const Vector& key, const ValueRange& range, std::uint64_t multiplier, bool null_safe,
                     std::uint64_t* __restrict normalized_keys, std::uint8_t* __restrict matchable_mask) {
  const T* values = key.data<T>();
  const std::uint8_t* valid = key.valid();
  const std::uint64_t max_offset = get_range_width(range);
  const std::size_t row_count = key.size;
  run_vectorized([=, min_value = range.min] {
    for (std::size_t row = 0; row < row_count; ++row) {
      const std::uint64_t offset = get_offset(values[row], min_value);
      const bool is_null = valid && !valid[row];
      normalized_keys[row] += (is_null ? max_offset + 1 : offset) * multiplier;
      matchable_mask[row] &= is_null ? null_safe : offset <= max_offset;
    }
  });
}

}  // namespace

KeyNormalizer::KeyNormalizer(const std::vector<DataType>& types, std::vector<bool> null_safe,
                             std::span<const Batch> keys, std::size_t thread_count)
    : null_safe_(std::move(null_safe)), key_columns_(types.size()) {
  std::mutex mutex;
  uint128 combination_count = 1;
  for (std::size_t i = 0; i < types.size(); ++i) {
    is_exact_ &= fits_in_word(types[i]);
    if (!fits_in_word(types[i])) continue;
    parallel_ranges(thread_count, keys.size(), kBatchesPerMorsel, [&](std::size_t begin, std::size_t end) {
      ValueRange range = kEmptyRange;
      for (std::size_t batch = begin; batch < end; ++batch)
        range = merge_ranges(range, compute_value_range(keys[batch].columns[i]));
      const std::scoped_lock lock(mutex);
      key_columns_[i].range = merge_ranges(key_columns_[i].range, range);
    });
    key_columns_[i].multiplier = static_cast<std::uint64_t>(combination_count);
    const uint128 value_count = uint128{get_range_width(key_columns_[i].range)} + (null_safe_[i] ? 2 : 1);
    is_exact_ &= !__builtin_mul_overflow(combination_count, value_count, &combination_count) &&
                 combination_count - 1 <= UINT64_MAX;
  }
  max_key_ = static_cast<std::uint64_t>(combination_count - 1);
}

std::optional<ValueRange> KeyNormalizer::get_range(std::size_t key_index) const {
  const ValueRange& range = key_columns_[key_index].range;
  return range.min <= range.max && !null_safe_[key_index] ? std::optional(range) : std::nullopt;
}

NormalizedKeys KeyNormalizer::normalize(Vectors keys, std::size_t row_count) const {
  if (!is_exact_) {
    NormalizedKeys hashed{hash_rows(keys, row_count, mix_hash(seed_)), {}};
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (!null_safe_[i])
        hashed.matchable_mask = intersect_validity(hashed.matchable_mask, get_flat_validity(keys[i]), row_count);
    }
    return hashed;
  }
  // A single key needs no range check: an out-of-range offset equals no build key.
  if (keys.size() == 1 && !null_safe_[0]) {
    const Vector key = flatten(keys[0]);
    const TypedBuffer<std::uint64_t> normalized_keys(row_count);
    visit_number(key.type, [&]<class T>(T) {
      transform_all(
          normalized_keys.data(), row_count,
          [min_value = key_columns_[0].range.min](T value) { return get_offset(value, min_value); }, key.data<T>());
    });
    return {normalized_keys, key.validity};
  }
  const TypedBuffer<std::uint64_t> normalized_keys(row_count, 0);
  const TypedBuffer<std::uint8_t> matchable_mask(row_count, 1);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    visit_number(keys[i].type, [&]<class T>(T) {
      pack_key_column<T>(flatten(keys[i]), key_columns_[i].range, key_columns_[i].multiplier, null_safe_[i],
                         normalized_keys.data(), matchable_mask.data());
    });
  }
  return {normalized_keys, matchable_mask.buffer()};
}

}  // namespace tenon
