#include "execution/aggregate/partition_merger.hpp"

#include <bit>
#include <expected>

#include "execution/spill/memory_bounds.hpp"
#include "runtime/mmap_allocator.hpp"
#include "runtime/parallel.hpp"
#include "vector/batch_serializer.hpp"

namespace tenon {
namespace {

/// The peak memory of a table relative to its estimated size. It covers unused capacity, growth and the results.
constexpr std::size_t kTableMemoryFactor = 3;
/// The size of a group's hash and slots, and of one aggregation's state, for estimates.
constexpr std::size_t kGroupOverheadBytes = 24;
constexpr std::size_t kStateBytes = 32;
/// Partitions are combined until a task has about this many bytes for each row of a batch.
constexpr std::size_t kMinTaskBytesPerBatchRow = 64;
constexpr std::size_t kMinFanOut = 4;
constexpr std::size_t kMaxFanOut = 64;

/// Some partitions of some runs.
struct MergeInput {
  std::size_t count_rows() const {
    std::size_t row_count = 0;
    for (const AggregateRun& run : runs) row_count += run.rows.count_rows(partitions);
    return row_count;
  }

  /// Returns the size of a table in which every row is a group.
  std::size_t estimate_table_bytes(const AggregateSpec& spec) const {
    std::size_t byte_count = 0;
    for (const AggregateRun& run : runs) {
      const std::size_t state_bytes = run.kind == kStateKind ? 0 : spec.args.size() * kStateBytes;
      byte_count += run.rows.estimate_byte_count(partitions) +
                    run.rows.count_rows(partitions) * (kGroupOverheadBytes + state_bytes);
    }
    return byte_count;
  }

  /// Stops when `consume` returns false, and returns whether it never did.
  bool read(absl::FunctionRef<bool(BatchKind, Batch)> consume) const {
    return std::ranges::all_of(runs, [&](const AggregateRun& run) {
      return run.rows.read(partitions, [&](Batch batch) { return consume(run.kind, std::move(batch)); });
    });
  }

  std::span<const AggregateRun> runs;
  IndexRange partitions;
};

/// Merges with a table of bounded size. Each function returns whether `consume` needs more input.
class PartitionMerger {
 public:
  PartitionMerger(AggregatePartitioner& partitioner, std::size_t max_table_bytes, BatchConsumer consume)
      : partitioner_(partitioner), max_table_bytes_(max_table_bytes), consume_(consume) {}

  /// Outputs the states as they are.
  bool forward_states(const MergeInput& input) const {
    return input.read([&](BatchKind, Batch batch) { return emit(std::move(batch)); });
  }

  /// The final phase merges duplicate groups, so a table that is full is simply output.
  bool merge_states(const MergeInput& input) const {
    std::optional<AggregateHashTable> table;
    const auto emit_table = [&] {
      Batch states = table->take_results();
      table.reset();
      return emit(std::move(states));
    };
    const bool needs_more_input = input.read([&](BatchKind kind, const Batch& batch) {
      if (!table) table.emplace(partitioner_.spec());
      table->add_batch(kind, batch);
      return table->estimate_byte_count() <= max_table_bytes_ || emit_table();
    });
    return needs_more_input && (!table || emit_table());
  }

  /// If the groups do not fit, partitions `input` again with the hash seed `level` + 1, and merges each part.
  bool merge_results(const MergeInput& input, std::uint64_t level) const {
    const std::size_t row_count = input.count_rows();
    if (row_count == 0) return true;
    std::expected<Batch, std::size_t> results = try_merge(input, row_count);
    if (results) return emit(*std::move(results));

    // Each part should fill about half of a table.
    const std::size_t fan_out =
        std::clamp(std::bit_ceil(2 * ceil_div(row_count, results.error())), kMinFanOut, kMaxFanOut);
    const std::vector<AggregateRun> runs = repartition(input, fan_out, level + 1);
    for (RowIndex partition = 0; partition < fan_out; ++partition) {
      if (!merge_results({.runs = runs, .partitions = {partition, 1}}, level + 1)) return false;
    }
    return true;
  }

 private:
  bool emit(Batch batch) const {
    return consume_in_bounded_slices(std::move(batch), partitioner_.settings(), consume_);
  }

  /// Returns the results, or the number of rows after which the table was full.
  std::expected<Batch, std::size_t> try_merge(const MergeInput& input, std::size_t row_count) const {
    std::optional<ScopedMmapAllocator> mmap_scope;
    AggregateHashTable table(partitioner_.spec());
    // Pre-aggregated input has few duplicate keys, so reserve half of its rows. Raw input can have many.
    if (input.runs.back().kind == kStateKind)
      table.reserve(std::min(row_count, max_table_bytes_ / kGroupOverheadBytes) / 2);
    std::size_t merged_row_count = 0;
    const bool fits = input.read([&](BatchKind kind, const Batch& batch) {
      table.add_batch(kind, batch);
      merged_row_count += batch.row_count;
      if (table.estimate_byte_count() <= max_table_bytes_) return true;
      if (table.size() > 1) return false;
      // One group cannot be partitioned, and its state may exceed the memory limit.
      if (!mmap_scope) mmap_scope.emplace(partitioner_.settings());
      return true;
    });
    if (!fits) return std::unexpected(merged_row_count);
    return table.take_results();
  }

  std::vector<AggregateRun> repartition(const MergeInput& input, std::size_t fan_out, std::uint64_t hash_seed) const {
    std::vector<AggregateRun> runs;
    std::vector<Batch> batches;
    BatchKind buffered_kind = kInputKind;
    std::size_t buffered_bytes = 0;
    const auto flush = [&] {
      runs.push_back(partitioner_.partition_batches(buffered_kind, std::exchange(batches, {}), fan_out, hash_seed));
      buffered_bytes = 0;
    };
    const std::size_t max_buffer_bytes = std::min(max_table_bytes_, get_worker_buffer_bytes(partitioner_.settings()));
    input.read([&](BatchKind kind, Batch batch) {
      if (!batches.empty() && (kind != buffered_kind || buffered_bytes > max_buffer_bytes)) flush();
      buffered_kind = kind;
      buffered_bytes += estimate_byte_size(batch);
      batches.push_back(std::move(batch));
      return true;
    });
    flush();
    return runs;
  }

  AggregatePartitioner& partitioner_;
  std::size_t max_table_bytes_;
  BatchConsumer consume_;
};

/// A task may use the shares of two workers. Running half as many tasks costs less than partitioning again.
std::size_t get_max_task_bytes(const Settings& settings) {
  const std::size_t total_bytes = std::min(get_available_bytes(settings), settings.memory_limit / 2);
  const std::size_t min_bytes = kTableMemoryFactor * kMinTaskBytesPerBatchRow * settings.batch_rows;
  return std::max(total_bytes / ceil_div(settings.thread_count, 2), min_bytes);
}

}  // namespace

MorselSource make_merge_source(std::shared_ptr<AggregatePartitioner> partitioner, std::vector<AggregateRun> runs,
                               std::size_t partition_count, std::size_t input_row_count) {
  struct MergeTask {
    /// The last task to end frees the runs.
    std::shared_ptr<const std::vector<AggregateRun>> runs;
    IndexRange partitions;
  };
  const AggregateSpec& spec = partitioner->spec();
  const Settings& settings = partitioner->settings();
  const auto shared_runs = std::make_shared<const std::vector<AggregateRun>>(std::move(runs));
  const MergeInput all_input{.runs = *shared_runs, .partitions = {0, static_cast<RowIndex>(partition_count)}};
  const std::size_t row_count = all_input.count_rows();
  const std::size_t total_bytes = all_input.estimate_table_bytes(spec);

  const std::size_t range_count = std::bit_floor(
      std::clamp<std::size_t>(total_bytes / (kMinTaskBytesPerBatchRow * settings.batch_rows), 1, partition_count));
  const auto range_size = static_cast<RowIndex>(partition_count / range_count);
  const auto tasks = std::make_shared<std::vector<MergeTask>>();
  std::size_t max_table_bytes = 0;
  for (RowIndex first = 0; first < partition_count; first += range_size) {
    const MergeInput input{.runs = *shared_runs, .partitions = {first, range_size}};
    const std::size_t table_bytes = input.estimate_table_bytes(spec);
    if (table_bytes > 0) tasks->push_back({.runs = shared_runs, .partitions = input.partitions});
    max_table_bytes = std::max(max_table_bytes, table_bytes);
  }

  const bool is_partial = spec.node.mode == plan::Aggregate::Mode::Partial;
  // Clustered input is already well reduced, and the final phase merges the remaining duplicates.
  const bool skips_merge = is_partial && range_size == 1 && 2 * row_count < input_row_count;
  const std::size_t max_task_bytes = get_max_task_bytes(settings);
  const auto read = [=](std::size_t morsel, BatchConsumer consume) {
    const MergeTask task = std::move((*tasks)[morsel]);
    const MergeInput input{.runs = *task.runs, .partitions = task.partitions};
    const PartitionMerger merger(*partitioner, max_task_bytes / kTableMemoryFactor, consume);
    if (skips_merge) {
      merger.forward_states(input);
    } else if (is_partial) {
      merger.merge_states(input);
    } else {
      merger.merge_results(input, 0);
    }
  };
  // A source with few rows runs on one thread, so large holistic states count as many rows.
  constexpr std::size_t kMaxRowBytes = 256;
  return {.morsel_count = tasks->size(),
          .estimated_row_count = static_cast<double>(std::max(row_count, total_bytes / kMaxRowBytes)),
          .read = read,
          .task_bytes = std::min(kTableMemoryFactor * max_table_bytes, max_task_bytes)};
}

}  // namespace tenon
