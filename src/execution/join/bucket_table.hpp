#pragma once

#include "vector/hash.hpp"
#include "vector/vector.hpp"

namespace tenon {

/// One cache line of a BucketTable.
struct alignas(64) Bucket {
  static constexpr std::uint32_t kSlotCount = 5;
  /// The value of the slot count once a key has overflowed into the next bucket.
  static constexpr RowIndex kOverflowed = kNoRow - kSlotCount - 1;

  std::uint64_t keys[kSlotCount];
  /// The row of each key, followed by the slot count, encoded as kNoRow minus the number of keys. A lookup that finds
  /// no key reads the slot count.
  RowIndex rows[kSlotCount + 1];
};

/// A hash table in which a lookup is one cache miss, one vector comparison and no unpredictable branch.
class BucketTable {
 public:
  explicit BucketTable(int partition_bits) : partition_bits_(partition_bits) {}

  static std::uint64_t to_stored_key(std::uint64_t key) { return mix_hash(key); }
  std::size_t get_partition(std::uint64_t stored_key) const { return (stored_key >> 32) >> (32 - partition_bits_); }
  void allocate(std::span<const std::size_t> partition_sizes);
  void clear(std::size_t partition);
  /// Returns the row slot of `stored_key`, which holds kNoRow if the key is new.
  RowIndex& find_or_insert(std::uint64_t stored_key);
  void find(std::span<const std::uint64_t> keys, RowIndex* build_rows) const;

 private:
  std::uint32_t get_home_bucket(std::uint64_t stored_key) const;
  std::uint32_t get_next_bucket(std::uint32_t bucket, std::uint64_t stored_key) const;

  int partition_bits_;
  std::vector<IndexRange> partitions_;
  /// The bucket count of every partition, or 0 if the partitions are too skewed to share one. When set, a bucket's
  /// address needs no partition lookup.
  std::uint32_t uniform_partition_size_ = 0;
  TypedBuffer<Bucket> buckets_;
};

}  // namespace tenon
