#pragma once

#include "execution/join/join_table.hpp"

namespace tenon {

/// The number of matches of each build row, for a match-count join. Each worker has its own copy of the counters if
/// that is affordable. Otherwise workers share fewer copies, and update them atomically.
class BuildMatchCounts {
 public:
  /// With `matches_whole_runs`, every match covers all rows of a key, and `add` gets only the first of them.
  BuildMatchCounts(const JoinTable& table, bool matches_whole_runs, double estimated_probe_row_count,
                   const Settings& settings);

  /// Counts one match for each of `positions`. Concurrent calls must pass distinct values of `worker_index`.
  void add(RowIndices positions, std::size_t worker_index) const;
  /// Returns the counts of the positions [begin, end). Requires that every call of `add` has returned.
  TypedBuffer<std::int64_t> get_totals(std::size_t begin, std::size_t end) const;

 private:
  std::size_t copy_count_;
  bool is_shared_;
  /// The distance between two copies in `counters_`.
  std::size_t stride_;
  TypedBuffer<std::int64_t> counters_;
  /// The position that is counted for each position. Empty if it is the position itself.
  SelectionVector run_starts_;
};

}  // namespace tenon
