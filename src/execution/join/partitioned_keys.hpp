#pragma once

#include <numeric>

#include "execution/join/key_normalizer.hpp"
#include "execution/parallel_vector.hpp"

namespace tenon {

/// Returns the normalized keys of the batch with the given index. Called from several threads.
using KeyReader = absl::FunctionRef<NormalizedKeys(std::size_t batch_index)>;

/// Normalized keys, grouped by partition within each morsel, so that one thread can fill each partition of a table.
/// Rows that cannot match are in one extra partition after the others.
class PartitionedKeys {
 public:
  struct [[gnu::packed]] Entry {
    std::uint64_t stored_key;
    RowIndex row;
  };

  /// `table` provides to_stored_key and get_partition. Each of `tasks` becomes one morsel.
  template <class Table>
  PartitionedKeys(const Table& table, std::size_t partition_count, const BatchTasks& tasks, KeyReader read_keys)
      : morsels_(tasks.size()), sizes_(partition_count + 1) {
    tasks.for_each_task([&](const BatchTasks::Task& task) {
      morsels_[task.index] = partition_morsel(table, partition_count, tasks, task, read_keys);
    });
    for (const Morsel& morsel : morsels_) {
      for (std::size_t i = 0; i < sizes_.size(); ++i) sizes_[i] += morsel.starts[i + 1] - morsel.starts[i];
    }
  }

  /// The row count of each partition, including the extra one.
  const std::vector<std::size_t>& sizes() const { return sizes_; }
  std::size_t get_morsel_count() const { return morsels_.size(); }

  std::span<const Entry> get_entries(std::size_t morsel_index, std::size_t partition) const {
    const Morsel& morsel = morsels_[morsel_index];
    return {morsel.entries.data() + morsel.starts[partition], morsel.entries.data() + morsel.starts[partition + 1]};
  }

  /// Calls `visit(stored_key, row)` for the entries of `partition`, in row order.
  template <class Visit>
  void for_each(std::size_t partition, Visit visit) const {
    for_each_until(partition, visit, [] { return false; });
  }

  /// Like for_each, but stops at the end of a morsel once `should_stop()` returns true.
  template <class Visit, class ShouldStop>
  void for_each_until(std::size_t partition, Visit visit, ShouldStop should_stop) const {
    for (std::size_t i = 0; i < morsels_.size() && !should_stop(); ++i) {
      if (i + 1 < morsels_.size()) prefetch_start(get_entries(i + 1, partition));
      for (const Entry& entry : get_entries(i, partition)) visit(entry.stored_key, entry.row);
    }
  }

 private:
  struct Morsel {
    TypedBuffer<Entry> entries;
    std::vector<RowIndex> starts;
  };

  static void prefetch_start(std::span<const Entry> entries) {
    constexpr std::size_t kMaxPrefetchedEntries = 128;
    constexpr std::size_t kEntriesPerLine = 64 / sizeof(Entry);
    for (std::size_t i = 0; i < std::min(entries.size(), kMaxPrefetchedEntries); i += kEntriesPerLine)
      __builtin_prefetch(&entries[i]);
  }

  template <class Table>
  static Morsel partition_morsel(const Table& table, std::size_t partition_count, const BatchTasks& tasks,
                                 const BatchTasks::Task& task, KeyReader read_keys) {
    const auto first_row = static_cast<RowIndex>(tasks.get_first_row(task.begin));
    const TypedBuffer<std::uint64_t> stored_keys(tasks.get_first_row(task.end) - first_row);
    const TypedBuffer<std::uint16_t> partition_ids(stored_keys.size());
    Morsel morsel{.entries = TypedBuffer<Entry>(stored_keys.size()),
                  .starts = std::vector<RowIndex>(partition_count + 3)};
    RowIndex* __restrict counts = morsel.starts.data() + 2;
    std::size_t entry_index = 0;
    for (std::size_t batch_index = task.begin; batch_index < task.end; ++batch_index) {
      const NormalizedKeys normalized = read_keys(batch_index);
      const auto* matchable_mask = normalized.matchable_mask.as<std::uint8_t>();
      for (std::size_t i = 0, row_count = normalized.keys.size(); i < row_count; ++i, ++entry_index) {
        const std::uint64_t stored_key = Table::to_stored_key(normalized.keys[i]);
        const auto partition = static_cast<std::uint16_t>(
            !matchable_mask || matchable_mask[i] ? table.get_partition(stored_key) : partition_count);
        stored_keys[entry_index] = stored_key;
        partition_ids[entry_index] = partition;
        ++counts[partition];
      }
    }
    std::partial_sum(morsel.starts.begin(), morsel.starts.end(), morsel.starts.begin());
    // Each cursor ends where the next partition starts.
    RowIndex* __restrict cursors = morsel.starts.data() + 1;
    Entry* __restrict entries = morsel.entries.data();
    for (RowIndex i = 0; i < stored_keys.size(); ++i)
      entries[cursors[partition_ids[i]]++] = {.stored_key = stored_keys[i], .row = first_row + i};
    return morsel;
  }

  std::vector<Morsel> morsels_;
  std::vector<std::size_t> sizes_;
};

}  // namespace tenon
