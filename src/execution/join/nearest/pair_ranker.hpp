#pragma once

#include "execution/join/nearest/nearest_search.hpp"
#include "execution/join/nearest/top_matches.hpp"

namespace tenon {

/// The ranking and the residual conditions of a nearest join, bound to the probe columns followed by `build`.
struct PairRanking {
  BoundExpr ranking;
  Predicate conditions;
  /// The values that they use of each build row, by position.
  Batch build;
  bool is_similarity;
  /// The most matches that a probe row can have.
  std::size_t match_count;
  /// The most pairs that are evaluated at a time.
  std::size_t batch_rows;
};

/// The matches of some probe rows, in rank order.
struct RankedMatches {
  /// Each row has PairRanking::match_count elements, of which it uses `counts[row]`.
  SelectionVector positions;
  SelectionVector counts;
};

/// Evaluates the ranking for the candidates of some probe rows, and keeps the first matches of each.
class PairRanker final : public CandidateSink {
 public:
  /// `runs` has sizes. A row's candidates are sufficient if the conditions reject at most `max_rejected_count` of them.
  PairRanker(const PairRanking& ranking, Batch probe, Matches runs, std::size_t max_rejected_count);

  void add_candidates(RowIndex row, RowIndices positions) override;
  void add_run(RowIndex row) override;
  RankedMatches finish() &&;

 private:
  void add_pair(RowIndex row, RowIndex position);
  void rank_pending_pairs();
  /// Evaluates the probe row as constants, beside slices of the build rows.
  void rank_run_in_blocks(RowIndex row, IndexRange run);
  /// `get_row(i)` and `get_position(i)` identify the pair at the index i of `pairs`.
  template <class GetRow, class GetPosition>
  void rank_pairs(Batch pairs, GetRow get_row, GetPosition get_position);
  /// Stores the matches of the current row, unless it is `row`.
  void switch_to_row(RowIndex row);

  const PairRanking& ranking_;
  Batch probe_;
  Matches runs_;
  std::size_t max_rejected_count_;
  RankedMatches matches_;
  /// For each row, its candidates minus its pairs that have passed the conditions. Empty if there are no conditions.
  TypedBuffer<std::int64_t> rejected_counts_;
  TopMatches top_matches_;
  RowIndex current_row_ = kNoRow;
  SelectionVector pending_rows_;
  SelectionVector pending_positions_;
  std::size_t pending_count_ = 0;
};

}  // namespace tenon
