#include "execution/sort/run_merger.hpp"

#include "execution/pipeline.hpp"
#include "execution/sort/sort_rows.hpp"
#include "execution/spill/memory_bounds.hpp"
#include "runtime/parallel.hpp"
#include "vector/batch_serializer.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

constexpr std::size_t kMinBlockBytes = 64 << 10;
/// A block is at least this many times the size of one row's keys, since its first keys stay in memory.
constexpr std::size_t kMinKeysPerBlock = 32;
/// A task holds its blocks, their concatenation, and the sort's arrays.
constexpr std::size_t kMergeMemoryFactor = 4;

Batch select_keys(const Batch& batch, std::size_t key_count) {
  return {batch.row_count, {batch.columns.end() - static_cast<std::ptrdiff_t>(key_count), batch.columns.end()}};
}

std::size_t get_average_block_bytes(std::span<const SortedRun> runs) {
  std::size_t byte_count = 0;
  std::size_t block_count = 0;
  for (const SortedRun& run : runs) {
    byte_count += get_total_byte_count(run.blocks);
    block_count += run.blocks.size();
  }
  return ceil_div(byte_count, block_count);
}

class RunSink : public Sink {
 public:
  RunSink(std::size_t morsel_count, std::size_t key_count, SpillWriter& writer)
      : key_count_(key_count), writer_(writer), morsels_(morsel_count) {}

  bool consume(Batch batch, std::size_t morsel, std::size_t) override {
    const Batch keys = select_keys(batch, key_count_);
    const std::size_t block_bytes =
        std::max(kMinBlockBytes, kMinKeysPerBlock * estimate_byte_size(keys) / keys.row_count);
    const std::size_t rows_per_block = ceil_div(batch.row_count, ceil_div(estimate_byte_size(batch), block_bytes));
    std::vector<RowIndex> first_rows;
    for (std::size_t row = 0; row < batch.row_count; row += rows_per_block) {
      morsels_[morsel].blocks.push_back(
          writer_.write(batch.slice(row, std::min(rows_per_block, batch.row_count - row))));
      first_rows.push_back(static_cast<RowIndex>(row));
    }
    morsels_[morsel].first_keys.push_back(compact_batch(take(keys, first_rows)));
    return true;
  }

  SortedRun finish() {
    SortedRun run;
    std::vector<Batch> first_keys;
    for (MorselBlocks& morsel : morsels_) {
      std::ranges::move(morsel.blocks, std::back_inserter(run.blocks));
      std::ranges::move(morsel.first_keys, std::back_inserter(first_keys));
    }
    run.first_keys = compact_batch(concat(first_keys));
    return run;
  }

 private:
  struct MorselBlocks {
    SpillableBatches blocks;
    std::vector<Batch> first_keys;
  };

  std::size_t key_count_;
  SpillWriter& writer_;
  std::vector<MorselBlocks> morsels_;
};

/// Ranks all blocks by their first keys. A range of ranks then stands for a range of keys.
class RunMerger {
 public:
  RunMerger(std::vector<SortedRun> runs, std::vector<SortKey> keys, const Settings& settings)
      : keys_(std::move(keys)), settings_(settings), serial_settings_(settings) {
    serial_settings_.thread_count = 1;
    std::vector<Batch> first_keys;
    for (SortedRun& run : runs) {
      runs_.push_back({static_cast<RowIndex>(blocks_.size()), static_cast<RowIndex>(run.blocks.size())});
      blocks_.append_range(std::exchange(run.blocks, {}));
      first_keys.push_back(std::move(run.first_keys));
    }
    first_keys_ = concat(first_keys);
    block_by_rank_ = sort_rows(first_keys_.columns, keys_, blocks_.size(), settings);
    rank_by_block_ = SelectionVector(blocks_.size());
    for (RowIndex rank = 0; rank < blocks_.size(); ++rank) rank_by_block_[block_by_rank_[rank]] = rank;
  }

  const SpillableBatches& blocks() const { return blocks_; }

  /// Outputs the rows from the first key of the block of rank `begin` up to that of rank `end`.
  void read_sorted_range(std::size_t begin, std::size_t end, std::size_t column_count, BatchConsumer consume) const {
    Batch rows = concat(load_range(begin, end));
    const SelectionVector order =
        sort_rows(Vectors(rows.columns).last(keys_.size()), keys_, rows.row_count, serial_settings_);
    rows.columns.resize(column_count);
    for (std::size_t row = 0; row < order.size(); row += settings_.batch_rows) {
      const RowIndices indices = RowIndices(order).subspan(row, std::min(settings_.batch_rows, order.size() - row));
      if (!consume_in_bounded_slices(take(rows, indices), settings_, consume)) return;
    }
  }

 private:
  std::vector<Batch> load_range(std::size_t begin, std::size_t end) const {
    std::vector<Batch> slices;
    for (const IndexRange run : runs_) {
      const RowIndices ranks = RowIndices(rank_by_block_).subspan(run.offset, run.size);
      const auto first = static_cast<std::size_t>(std::ranges::upper_bound(ranks, begin) - ranks.begin());
      const auto last = static_cast<std::size_t>(std::ranges::lower_bound(ranks, end) - ranks.begin());
      // The block before `first` starts at or before the range, and may reach into it.
      for (std::size_t i = std::max(first, 1UZ) - 1; i < last; ++i) {
        const Batch block = blocks_[run.offset + i].load();
        const std::size_t begin_row = i < first ? count_rows_before(block, begin) : 0;
        const std::size_t end_row = i + 1 == last ? count_rows_before(block, end) : block.row_count;
        if (end_row > begin_row) slices.push_back(block.slice(begin_row, end_row - begin_row));
      }
    }
    return slices;
  }

  std::size_t count_rows_before(const Batch& block, std::size_t rank) const {
    if (rank >= block_by_rank_.size()) return block.row_count;
    const Vectors block_keys = Vectors(block.columns).last(keys_.size());
    return find_partition_point(0, block.row_count, [&](std::size_t row) {
      return compare_rows(block_keys, row, first_keys_.columns, block_by_rank_[rank], keys_) < 0;
    });
  }

  std::vector<SortKey> keys_;
  Settings settings_;
  Settings serial_settings_;
  SpillableBatches blocks_;
  /// Each run's range in `blocks_`.
  std::vector<IndexRange> runs_;
  Batch first_keys_;
  SelectionVector block_by_rank_;
  SelectionVector rank_by_block_;
};

}  // namespace

SortedRun write_sorted_run(MorselSource source, std::size_t key_count, SpillWriter& writer, const Settings& settings) {
  RunSink sink(source.morsel_count, key_count, writer);
  run_pipelines({{std::move(source)}}, sink, settings);
  return sink.finish();
}

std::size_t get_max_fan_in(std::span<const SortedRun> runs, const Settings& settings) {
  constexpr std::size_t kMinFanIn = 4;
  constexpr std::size_t kMinTaskCount = 4;
  // The smallest range has one full and one partial block for each run.
  const std::size_t bytes_per_run = 2 * kMergeMemoryFactor * get_average_block_bytes(runs);
  const std::size_t task_count = std::min(settings.thread_count, kMinTaskCount);
  return std::max(get_available_bytes(settings) / task_count / bytes_per_run, kMinFanIn);
}

MorselSource merge_sorted_runs(std::vector<SortedRun> runs, std::vector<SortKey> keys, std::size_t column_count,
                               const Settings& settings) {
  // A range also reads one partial block of each run, so it should have several times as many full blocks.
  constexpr std::size_t kPreferredBlocksPerRun = 4;
  const std::size_t run_count = runs.size();
  const std::size_t bytes_per_block = kMergeMemoryFactor * get_average_block_bytes(runs);
  // The other half of the memory is for the operators that consume the rows.
  const std::size_t max_block_count = get_available_bytes(settings) / 2 / settings.thread_count / bytes_per_block;
  const std::size_t blocks_per_range = std::clamp(max_block_count - std::min(max_block_count, run_count), run_count,
                                                  kPreferredBlocksPerRun * run_count + kBatchesPerMorsel);
  const auto merger = std::make_shared<const RunMerger>(std::move(runs), std::move(keys), settings);
  const auto read = [merger, blocks_per_range, column_count](std::size_t range, BatchConsumer consume) {
    merger->read_sorted_range(range * blocks_per_range, (range + 1) * blocks_per_range, column_count, consume);
  };
  return {.morsel_count = ceil_div(merger->blocks().size(), blocks_per_range),
          .estimated_row_count = static_cast<double>(get_total_row_count(merger->blocks())),
          .read = read,
          .task_bytes = (blocks_per_range + run_count) * bytes_per_block};
}

}  // namespace tenon
