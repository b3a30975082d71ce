#pragma once

#include <bit>

#include "execution/join/partitioned_keys.hpp"

// Parallel construction of bitmaps and Bloom filters, with no atomic writes.
namespace tenon {

/// Key k is bit k % 64 of word k / 64.
struct BitmapLayout {
  static std::size_t get_word_index(std::uint64_t key) { return key / 64; }
  static std::uint64_t get_bit_mask(std::uint64_t key) { return std::uint64_t{1} << key % 64; }
};

/// The high bits of a hash select one word, and lower bits select three bits in it.
class BloomFilterLayout {
 public:
  /// `word_count` must be a power of two, and at least 2.
  explicit BloomFilterLayout(std::size_t word_count) : shift_(64 - std::countr_zero(word_count)) {}

  std::size_t get_word_index(std::uint64_t hash) const { return hash >> shift_; }
  static std::uint64_t get_bit_mask(std::uint64_t hash) {
    return BitmapLayout::get_bit_mask(hash >> 14) | BitmapLayout::get_bit_mask(hash >> 20) |
           BitmapLayout::get_bit_mask(hash >> 26);
  }

 private:
  int shift_;
};

/// Returns `word_count` words in which the bits of each matchable key are set. `Layout` is one of the above.
template <class Layout>
TypedBuffer<std::uint64_t> build_bit_array(Layout layout, std::size_t word_count, const BatchTasks& tasks,
                                           KeyReader read_keys, const Settings& settings);

}  // namespace tenon
