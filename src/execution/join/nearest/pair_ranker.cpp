#include "execution/join/nearest/pair_ranker.hpp"

#include "execution/join/pair_block.hpp"
#include "execution/sort/sort_rows.hpp"
#include "runtime/query_context.hpp"
#include "vector/gather.hpp"
#include "vector/value_range.hpp"

namespace tenon {

PairRanker::PairRanker(const PairRanking& ranking, Batch probe, Matches runs, std::size_t max_rejected_count)
    : ranking_(ranking),
      probe_(std::move(probe)),
      runs_(std::move(runs)),
      max_rejected_count_(max_rejected_count),
      matches_{.positions = SelectionVector(probe_.row_count * ranking.match_count),
               .counts = SelectionVector(probe_.row_count, 0)},
      rejected_counts_(ranking.conditions.empty() ? 0 : probe_.row_count, 0),
      top_matches_(ranking.match_count, ranking.is_similarity, fits_in_word(ranking.ranking.expr()->type)),
      pending_rows_(ranking.batch_rows),
      pending_positions_(ranking.batch_rows) {}

inline void PairRanker::switch_to_row(RowIndex row) {
  const RowIndex previous_row = std::exchange(current_row_, row);
  if (previous_row != row && previous_row != kNoRow)
    matches_.counts[previous_row] = top_matches_.flush(&matches_.positions[previous_row * ranking_.match_count]);
}

template <class GetRow, class GetPosition>
void PairRanker::rank_pairs(Batch pairs, GetRow get_row, GetPosition get_position) {
  check_cancelled();
  SelectionVector passing_pairs;
  if (!ranking_.conditions.empty()) {
    passing_pairs = ranking_.conditions.select_rows(pairs);
    if (passing_pairs.empty()) return;
    for (const RowIndex pair : passing_pairs) --rejected_counts_[get_row(pair)];
    pairs = filter_batch(pairs, passing_pairs);
  }
  const Vector rankings = flatten(ranking_.ranking.evaluate(pairs));
  const TypedBuffer<std::uint64_t> prefixes =
      compute_sort_prefix(rankings, {.ascending = !ranking_.is_similarity, .nulls_first = false});
  for (std::size_t i = 0; i < prefixes.size(); ++i) {
    const std::size_t pair = passing_pairs.empty() ? i : passing_pairs[i];
    if (const RowIndex row = get_row(pair); row != current_row_) switch_to_row(row);
    if (prefixes[i] <= top_matches_.max_prefix() && !rankings.is_null(i))
      top_matches_.add(get_position(pair), prefixes[i], rankings, i);
  }
}

inline void PairRanker::add_pair(RowIndex row, RowIndex position) {
  pending_rows_[pending_count_] = row;
  pending_positions_[pending_count_] = position;
  if (++pending_count_ == pending_rows_.size()) rank_pending_pairs();
}

void PairRanker::add_candidates(RowIndex row, RowIndices positions) {
  if (!rejected_counts_.empty()) rejected_counts_[row] = std::ssize(positions);
  for (const RowIndex position : positions) add_pair(row, position);
}

void PairRanker::add_run(RowIndex row) {
  constexpr std::size_t kMaxBlocksPerBatch = 16;
  const IndexRange run{runs_.first[row], runs_.sizes[row]};
  // Each call of a UDF is slow, so it gets full batches.
  if (run.size > ranking_.batch_rows / kMaxBlocksPerBatch && !ranking_.ranking.expr()->summary.has_udf)
    return rank_run_in_blocks(row, run);
  for (RowIndex position = run.offset; position < run.end(); ++position) add_pair(row, position);
}

void PairRanker::rank_pending_pairs() {
  if (pending_count_ == 0) return;
  const RowIndices rows(pending_rows_.data(), pending_count_);
  const RowIndices positions(pending_positions_.data(), std::exchange(pending_count_, 0));
  Batch pairs = take(probe_, rows);
  pairs.columns.append_range(take(ranking_.build, positions).columns);
  rank_pairs(
      std::move(pairs), [rows](std::size_t pair) { return rows[pair]; },
      [positions](std::size_t pair) { return positions[pair]; });
}

void PairRanker::rank_run_in_blocks(RowIndex row, IndexRange run) {
  rank_pending_pairs();
  for (std::size_t begin = run.offset; begin < run.end(); begin += ranking_.batch_rows) {
    rank_pairs(
        make_pair_block(probe_, row, ranking_.build, begin, std::min(ranking_.batch_rows, run.end() - begin)),
        [row](std::size_t) { return row; }, [begin](std::size_t pair) { return static_cast<RowIndex>(begin + pair); });
  }
}

RankedMatches PairRanker::finish() && {
  rank_pending_pairs();
  switch_to_row(kNoRow);
  for (RowIndex row = 0; row < rejected_counts_.size(); ++row) {
    if (std::cmp_greater(rejected_counts_[row], max_rejected_count_)) add_run(row);
  }
  rank_pending_pairs();
  switch_to_row(kNoRow);
  return std::move(matches_);
}

}  // namespace tenon
