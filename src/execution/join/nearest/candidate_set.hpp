#pragma once

#include <algorithm>
#include <limits>

#include "execution/join/nearest/nearest_search.hpp"

namespace tenon {

/// Collects the build rows that may be among the `match_count` nearest to one probe row, from bounds on their
/// distances.
class CandidateSet {
 public:
  explicit CandidateSet(std::size_t match_count) : match_count_(match_count) {}

  /// A row whose distance is greater cannot be a candidate.
  double threshold() const { return threshold_; }

  void add(RowIndex position, double lower_bound, double upper_bound) {
    candidates_.push_back({lower_bound, position});
    if (upper_bound < threshold_) add_upper_bound(upper_bound);
    if (candidates_.size() >= next_prune_size_) prune();
  }

  /// Passes the candidates and `outliers` to `sink`, and clears the set.
  void flush(RowIndex row, RowIndices outliers, CandidateSink& sink) {
    positions_.assign(outliers.begin(), outliers.end());
    for (const Candidate& candidate : candidates_) {
      if (candidate.lower_bound <= threshold_) positions_.push_back(candidate.position);
    }
    if (threshold_ == -kInfinity) {
      sink.add_run(row);
    } else {
      sink.add_candidates(row, positions_);
    }
    candidates_.clear();
    upper_bounds_.clear();
    threshold_ = kInfinity;
    next_prune_size_ = kMinPruneSize;
  }

 private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  static constexpr std::size_t kMinPruneSize = 128;

  struct Candidate {
    double lower_bound;
    RowIndex position;
  };

  void add_upper_bound(double upper_bound) {
    if (upper_bounds_.size() == match_count_) {
      std::ranges::pop_heap(upper_bounds_);
      upper_bounds_.pop_back();
    }
    upper_bounds_.push_back(upper_bound);
    std::ranges::push_heap(upper_bounds_);
    if (upper_bounds_.size() == match_count_) threshold_ = upper_bounds_.front();
  }

  /// If too many rows tie, the set gives up, which bounds its size.
  void prune() {
    constexpr std::size_t kMaxCandidatesPerMatch = 16;
    constexpr std::size_t kMaxTieCount = 1024;
    std::erase_if(candidates_, [&](const Candidate& candidate) { return candidate.lower_bound > threshold_; });
    next_prune_size_ = std::max(kMinPruneSize, 2 * candidates_.size());
    if (candidates_.size() > kMaxCandidatesPerMatch * match_count_ + kMaxTieCount) threshold_ = -kInfinity;
  }

  std::size_t match_count_;
  double threshold_ = kInfinity;
  std::size_t next_prune_size_ = kMinPruneSize;
  TrackedVector<Candidate> candidates_;
  /// A max-heap of the `match_count_` least upper bounds.
  TrackedVector<double> upper_bounds_;
  TrackedVector<RowIndex> positions_;
};

}  // namespace tenon
