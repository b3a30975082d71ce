#pragma once

#include <algorithm>

#include "vector/compare.hpp"

namespace tenon {

/// A bounded heap of the build rows that rank first for one probe row. Of rows that tie, the earlier one ranks first.
class TopMatches {
 public:
  /// With `is_prefix_exact`, rankings that have the same sort prefix are equal.
  TopMatches(std::size_t match_count, bool is_descending, bool is_prefix_exact)
      : match_count_(match_count), is_descending_(is_descending), is_prefix_exact_(is_prefix_exact) {}

  /// A ranking with a greater sort prefix cannot enter the heap.
  std::uint64_t max_prefix() const { return max_prefix_; }

  /// Adds the build row at `position`, whose ranking is `rankings[index]`, if it is among the first.
  void add(RowIndex position, std::uint64_t prefix, const Vector& rankings, std::size_t index) {
    const Entry entry{.prefix = prefix, .position = position, .slot = free_slot_};
    if (!is_prefix_exact_) {
      if (entry.slot == rankings_.size()) rankings_.emplace_back();
      rankings_[entry.slot] = rankings.slice(index, 1);
    }
    if (heap_.size() < match_count_) {
      heap_.push_back(entry);
      ++free_slot_;
    } else if (precedes(entry, heap_.front())) {
      std::ranges::pop_heap(heap_, Precedes{this});
      free_slot_ = std::exchange(heap_.back(), entry).slot;
    } else {
      return;
    }
    std::ranges::push_heap(heap_, Precedes{this});
    if (heap_.size() == match_count_) max_prefix_ = heap_.front().prefix;
  }

  /// Writes the positions to `out` in rank order, clears the heap, and returns their count.
  RowIndex flush(RowIndex* out) {
    const auto count = static_cast<RowIndex>(heap_.size());
    std::ranges::sort(heap_, Precedes{this});
    std::ranges::transform(heap_, out, &Entry::position);
    heap_.clear();
    rankings_.clear();
    free_slot_ = 0;
    max_prefix_ = UINT64_MAX;
    return count;
  }

 private:
  struct Entry {
    std::uint64_t prefix;
    RowIndex position;
    /// The index in `rankings_`.
    RowIndex slot;
  };

  struct Precedes {
    bool operator()(const Entry& left, const Entry& right) const { return matches->precedes(left, right); }
    const TopMatches* matches;
  };

  bool precedes(const Entry& left, const Entry& right) const {
    if (left.prefix != right.prefix) return left.prefix < right.prefix;
    const int order = is_prefix_exact_ ? 0 : compare_values(rankings_[left.slot], 0, rankings_[right.slot], 0);
    return order == 0 ? left.position < right.position : (order < 0) != is_descending_;
  }

  std::size_t match_count_;
  bool is_descending_;
  bool is_prefix_exact_;
  std::uint64_t max_prefix_ = UINT64_MAX;
  /// Its root ranks last.
  TrackedVector<Entry> heap_;
  /// Vectors of one row. Empty if the prefixes are exact.
  std::vector<Vector> rankings_;
  RowIndex free_slot_ = 0;
};

}  // namespace tenon
