#pragma once

#include "catalog/table_provider.hpp"
#include "execution/spill/spill_writer.hpp"
#include "plan/plan.hpp"

namespace tenon {

/// Sorted rows on disk, in small blocks. Their last columns are the keys, which are unique across all runs.
struct SortedRun {
  SpillableBatches blocks;
  /// The keys of each block's first row.
  Batch first_keys;
};

/// Writes the rows of `source`, which must be sorted and not empty, with `key_count` keys as their last columns.
SortedRun write_sorted_run(MorselSource source, std::size_t key_count, SpillWriter& writer, const Settings& settings);

/// Returns the number of `runs` that several tasks can merge at once in the available memory.
std::size_t get_max_fan_in(std::span<const SortedRun> runs, const Settings& settings);

/// Returns a source of the first `column_count` columns of `runs` in sorted order. The blocks' first keys split the
/// runs into key ranges of about equal size, and each morsel loads and sorts one range.
MorselSource merge_sorted_runs(std::vector<SortedRun> runs, std::vector<SortKey> keys, std::size_t column_count,
                               const Settings& settings);

}  // namespace tenon
