#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "functions/sketches/sketch_bytes.hpp"
#include "tenon/types.hpp"
#include "vector/buffer.hpp"

namespace tenon {

/// The KLL quantile sketch of Apache DataSketches. An item at level i has the weight 2^i. Items are the ordered
/// integers of values whose `type` is BIGINT, FLOAT or DOUBLE, which only the serialized form distinguishes.
class KllSketch {
 public:
  static constexpr int kMinK = 8;
  static constexpr int kMaxK = 65'535;
  static constexpr int kDefaultK = 200;

  /// An item, and the total weight of the items up to and including it.
  struct RankedItem {
    std::int64_t item;
    std::int64_t rank;
  };

  /// `k` is the capacity of the top level.
  explicit KllSketch(int k) : k_(k), min_k_(k) {}
  static KllSketch deserialize(SketchReader reader, TypeId type);
  void serialize(std::string& bytes, TypeId type) const;

  int k() const { return k_; }
  std::int64_t count() const { return count_; }
  std::size_t get_byte_count() const { return levels_.size() * sizeof(Level) + item_count_ * sizeof(std::int64_t); }

  void insert(std::int64_t item) {
    if (item_count_ >= capacity_) make_space();
    levels_[0].items.push_back(item);
    ++item_count_;
    ++count_;
    min_item_ = std::min(min_item_, item);
    max_item_ = std::max(max_item_, item);
  }
  void merge(const KllSketch& other);

  /// Returns the items in ascending order, from the exact minimum to the exact maximum. Requires count() > 0.
  TrackedVector<RankedItem> rank_items() const;
  /// Returns the summary that DataSketches prints.
  std::string describe(TypeId type) const;

 private:
  struct Level {
    /// Sorted, except at level 0.
    TrackedVector<std::int64_t> items{};
    std::size_t capacity = 0;
  };

  void set_level_count(std::size_t level_count);
  void make_space();
  /// Promotes every other item of the lowest full level to the next level, and drops the others.
  void compact_level();
  void read_levels(SketchReader& reader, TypeId type);

  /// Empty until the first item arrives.
  std::vector<Level> levels_;
  std::size_t item_count_ = 0;
  std::size_t capacity_ = 0;
  std::int64_t count_ = 0;
  std::int64_t min_item_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t max_item_ = std::numeric_limits<std::int64_t>::min();
  int k_;
  /// The least `k` of the inexact sketches that were merged, which bounds the error.
  int min_k_;
};

}  // namespace tenon
