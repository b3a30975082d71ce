#include "execution/join/bucket_table.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "common/simd_dispatch.hpp"
#include "vector/gather.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "execution/join/bucket_table.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Writes each key's row to `build_rows`, or the slot count of its bucket if the key is absent. No store address
/// depends on a load, which would stall later loads.
void search_buckets(const Bucket* buckets, const std::uint64_t* keys, const std::uint32_t* home_buckets,
                    std::size_t count, RowIndex* __restrict build_rows) {
  const hn::CappedTag<std::uint64_t, 8> lanes;
  for (std::size_t i = 0; i < std::min(count, kPrefetchDistance); ++i) prefetch(buckets + home_buckets[i]);
  for (std::size_t i = 0; i < count; ++i) {
    prefetch(buckets + home_buckets[std::min(i + kPrefetchDistance, count - 1)]);
    const Bucket& bucket = buckets[home_buckets[i]];
    // An empty slot may hold an equal key, but its row is kNoRow.
    std::uint64_t equal_mask = 1 << Bucket::kSlotCount;
    for (std::size_t first = 0; first < Bucket::kSlotCount; first += hn::Lanes(lanes)) {
      equal_mask |= hn::BitsFromMask(lanes, hn::Eq(hn::Load(lanes, bucket.keys + first), hn::Set(lanes, keys[i])))
                    << first;
    }
    build_rows[i] = bucket.rows[std::countr_zero(equal_mask)];
  }
}

}  // namespace tenon::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon {

HWY_EXPORT(search_buckets);

void BucketTable::allocate(std::span<const std::size_t> partition_sizes) {
  // A load factor of 3/5 keeps overflows rare and guarantees that a search terminates.
  const auto get_bucket_count = [](std::size_t key_count) { return static_cast<std::uint32_t>(key_count / 3 + 2); };
  const std::size_t max_partition_size = std::ranges::max(partition_sizes);
  const std::size_t key_count = std::reduce(partition_sizes.begin(), partition_sizes.end());
  uniform_partition_size_ = max_partition_size * partition_sizes.size() <= key_count + key_count / 8
                                ? get_bucket_count(max_partition_size)
                                : 0;
  std::uint32_t bucket_count = 0;
  for (const std::size_t size : partition_sizes) {
    partitions_.push_back(
        {bucket_count, uniform_partition_size_ > 0 ? uniform_partition_size_ : get_bucket_count(size)});
    bucket_count = partitions_.back().end();
  }
  buckets_ = TypedBuffer<Bucket>(bucket_count);
}

void BucketTable::clear(std::size_t partition) {
  std::memset(&buckets_[partitions_[partition].offset], 0xFF, partitions_[partition].size * sizeof(Bucket));
}

static std::uint32_t get_home_bucket_in(IndexRange partition, std::uint64_t stored_key, int partition_bits) {
  return partition.offset + static_cast<std::uint32_t>((((stored_key << partition_bits) >> 32) * partition.size) >> 32);
}

inline std::uint32_t BucketTable::get_home_bucket(std::uint64_t stored_key) const {
  return get_home_bucket_in(partitions_[get_partition(stored_key)], stored_key, partition_bits_);
}

inline std::uint32_t BucketTable::get_next_bucket(std::uint32_t bucket, std::uint64_t stored_key) const {
  const IndexRange partition = partitions_[get_partition(stored_key)];
  return bucket + 1 == partition.end() ? partition.offset : bucket + 1;
}

RowIndex& BucketTable::find_or_insert(std::uint64_t stored_key) {
  for (std::uint32_t index = get_home_bucket(stored_key);; index = get_next_bucket(index, stored_key)) {
    Bucket& bucket = buckets_[index];
    RowIndex& slot_count = bucket.rows[Bucket::kSlotCount];
    // The first slot that holds the key, or else the first empty slot.
    std::uint32_t slot_index = kNoRow - slot_count;
    for (std::uint32_t i = 0; i < Bucket::kSlotCount; ++i)
      slot_index = std::min(slot_index, bucket.keys[i] == stored_key ? i : Bucket::kSlotCount);
    slot_count = std::min(slot_count, kNoRow - slot_index - 1);
    if (slot_index == Bucket::kSlotCount) continue;
    bucket.keys[slot_index] = stored_key;
    return bucket.rows[slot_index];
  }
}

/// Keys whose buckets have overflowed are retried together, so that their cache misses overlap too.
void BucketTable::find(std::span<const std::uint64_t> keys, RowIndex* build_rows) const {
  const TypedBuffer<std::uint64_t> stored_keys(keys.size());
  const SelectionVector home_buckets(keys.size());
  transform_all(stored_keys.data(), keys.size(), [](std::uint64_t key) { return mix_hash(key); }, keys.data());
  if (uniform_partition_size_ > 0) {
    const auto compute_home_bucket = [size = uniform_partition_size_,
                                      partition_bits = partition_bits_](std::uint64_t key) {
      return get_home_bucket_in({static_cast<std::uint32_t>((key >> 32) >> (32 - partition_bits)) * size, size}, key,
                                partition_bits);
    };
    transform_all(home_buckets.data(), keys.size(), compute_home_bucket, stored_keys.data());
  } else {
    std::ranges::transform(stored_keys, home_buckets.begin(), [&](std::uint64_t key) { return get_home_bucket(key); });
  }

  const TypedBuffer<std::uint8_t> overflowed(keys.size());
  // Returns the indices of the keys that may be in the next bucket.
  const auto search_next = [&](std::size_t count, RowIndex* rows) {
    HWY_DYNAMIC_DISPATCH(search_buckets)(buckets_.data(), stored_keys.data(), home_buckets.data(), count, rows);
    transform_all(overflowed.data(), count, [](RowIndex row) { return row == Bucket::kOverflowed; }, rows);
    transform_all(rows, count, [](RowIndex row) { return row < Bucket::kOverflowed ? row : kNoRow; }, rows);
    return mask_to_indices(overflowed.data(), count);
  };
  SelectionVector key_indices;
  for (SelectionVector pending = search_next(keys.size(), build_rows); !pending.empty();) {
    for (std::size_t i = 0; i < pending.size(); ++i) {
      stored_keys[i] = stored_keys[pending[i]];
      home_buckets[i] = get_next_bucket(home_buckets[pending[i]], stored_keys[i]);
      if (!key_indices.empty()) pending[i] = key_indices[pending[i]];
    }
    key_indices = pending;
    const SelectionVector rows(key_indices.size());
    pending = search_next(key_indices.size(), rows.data());
    for (std::size_t i = 0; i < key_indices.size(); ++i) build_rows[key_indices[i]] = rows[i];
  }
}

}  // namespace tenon
#endif
