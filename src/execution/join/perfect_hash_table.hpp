#pragma once

#include "execution/join/partitioned_keys.hpp"

// Lookup structures for dense normalized keys. KeyIndex fills a PerfectHashTable, like a BucketTable, one partition at
// a time.
namespace tenon {

/// An array with one slot per possible key, for dense keys.
class PerfectHashTable {
 public:
  PerfectHashTable(std::uint64_t max_key, int partition_bits);

  static std::uint64_t to_stored_key(std::uint64_t key) { return key; }
  std::size_t get_partition(std::uint64_t stored_key) const { return stored_key >> shift_; }
  void allocate(std::span<const std::size_t> partition_sizes);
  void clear(std::size_t partition);
  /// Returns the row slot of `stored_key`, which holds kNoRow if the key is new.
  RowIndex& find_or_insert(std::uint64_t stored_key) { return slots_[stored_key]; }
  void find(std::span<const std::uint64_t> keys, RowIndex* build_rows) const;

 private:
  std::uint64_t size_;
  int shift_;
  /// Has size_ + 1 slots: out-of-range keys map to the last slot, which stays empty.
  SelectionVector slots_;
};

/// One bit per possible key, for joins that only test key presence.
class KeyBitmap {
 public:
  KeyBitmap(std::uint64_t max_key, const BatchTasks& tasks, KeyReader read_keys, const Settings& settings);

  /// Writes 0 for each key that is present, and kNoRow for the others.
  void find(std::span<const std::uint64_t> keys, RowIndex* build_rows) const;

 private:
  std::uint64_t size_;
  TypedBuffer<std::uint64_t> bits_;
};

}  // namespace tenon
