#include "execution/join/join_partitioner.hpp"

#include <bit>

#include "vector/gather.hpp"
#include "vector/hash.hpp"

namespace tenon {

std::size_t estimate_table_bytes_per_row(const JoinPlan& plan) {
  // The flags or counters of the build rows are allocated after the temporary arrays of the keys have been freed.
  return (plan.probe_keys.empty() ? sizeof(std::int64_t) : JoinTable::kIndexBytesPerRow) +
         (plan.index_spec ? plan.index_spec->bytes_per_row : 0);
}

JoinPartitioner::JoinPartitioner(JoinPlanPtr plan, const Options& options, SpillWriter& spill_writer,
                                 const Settings& settings)
    : plan_(std::move(plan)), options_(options), spill_writer_(spill_writer), settings_(settings) {}

std::size_t JoinPartitioner::choose_partition_count(const JoinPlan& plan, double estimated_build_row_count,
                                                    const Settings& settings) {
  constexpr std::size_t kAssumedVariableBytes = 48;
  constexpr double kPartitionsPerMemoryLimit = 4;
  constexpr double kMinPartitionCount = 32;
  // Tiny batches, as in tests, get few partitions.
  constexpr std::size_t kMaxPartitionsPerBatchRow = 4;
  if (plan.probe_keys.empty()) return 1;
  std::size_t row_bytes = estimate_table_bytes_per_row(plan);
  for (const DataType& type : plan.table_spec.types)
    row_bytes += 2 * get_byte_width(type) + (is_stored_as_string(type) || is_nested(type) ? kAssumedVariableBytes : 0);
  const double required_count = kPartitionsPerMemoryLimit * estimated_build_row_count * static_cast<double>(row_bytes) /
                                static_cast<double>(settings.memory_limit);
  const auto partition_count =
      static_cast<std::size_t>(std::clamp<double>(required_count, kMinPartitionCount, kMaxPartitionCount));
  return std::min(std::bit_ceil(partition_count), std::bit_floor(kMaxPartitionsPerBatchRow * settings.batch_rows));
}

std::size_t JoinPartitioner::get_flush_bytes(const Settings& settings) {
  // A worker holds up to three copies of a flush: the blocks, their serialized form, and the bytes to write.
  constexpr std::size_t kFlushesPerThreadBudget = 16;
  constexpr std::size_t kMinBudgetCount = 4;
  constexpr std::size_t kMinBytesPerBatchRow = 64;
  constexpr std::size_t kMaxBytesPerBatchRow = 2048;
  const std::size_t thread_budget =
      settings.memory_limit / std::max<std::size_t>(settings.thread_count, kMinBudgetCount);
  return std::clamp(thread_budget / kFlushesPerThreadBudget, kMinBytesPerBatchRow * settings.batch_rows,
                    kMaxBytesPerBatchRow * settings.batch_rows);
}

SelectionVector JoinPartitioner::compute_partition_ids(const Batch& batch) const {
  using SideOutputMode = JoinPlan::SideOutputMode;
  constexpr int kHashShift = 48;
  const Batch keys =
      options_.is_build_side ? batch.select(plan_->table_spec.key_columns) : plan_->probe_key_projection.apply(batch);
  SelectionVector partition_ids(batch.row_count);
  const std::size_t mask = options_.partition_count - 1;
  // The seed differs from the tables' seeds; otherwise their buckets would fill unevenly.
  std::ranges::transform(hash_rows(keys.columns, batch.row_count, ~options_.seed), partition_ids.begin(),
                         [mask](std::uint64_t hash) { return static_cast<RowIndex>(hash >> kHashShift & mask); });

  // A row with a NULL key never matches, so it goes to any partition, or is dropped if unmatched rows are not emitted.
  const SideOutputMode output_mode = options_.is_build_side ? plan_->build_output_mode : plan_->probe_output_mode;
  const bool keeps_unmatched = output_mode != SideOutputMode::None && output_mode != SideOutputMode::Matched;
  for (std::size_t i = 0; i < keys.columns.size(); ++i) {
    if (!keys.columns[i].validity || plan_->table_spec.null_safe[i]) continue;
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      if (keys.columns[i].is_null(row))
        partition_ids[row] = static_cast<RowIndex>(keeps_unmatched ? row & mask : options_.partition_count);
    }
  }
  return partition_ids;
}

void JoinPartitioner::add(std::span<SequencedBatch> batches) {
  Batch combined = concatenate_batches(batches);
  const RowBuckets buckets = bucket_rows(compute_partition_ids(combined), options_.partition_count + 1);
  Flush flush;
  std::vector<Batch> blocks;
  for (std::size_t partition = 0; partition < options_.partition_count; ++partition) {
    const IndexRange range = buckets.ranges[partition];
    for (std::size_t first = range.offset; first < range.end(); first += settings_.batch_rows) {
      const RowIndices rows(&buckets.rows[first], std::min<std::size_t>(settings_.batch_rows, range.end() - first));
      blocks.push_back(take(combined, rows));
      flush.partition_ids.push_back(static_cast<std::uint16_t>(partition));
    }
  }
  combined = {};
  flush.blocks = spill_writer_.write_list(blocks);
  const std::scoped_lock lock(mutex_);
  flushes_.push_back(std::move(flush));
}

void JoinPartitioner::add_all(const PipelineList& input) {
  consume_in_chunks(input, get_flush_bytes(settings_), settings_,
                    [&](std::span<SequencedBatch> batches) { add(batches); });
}

std::vector<SpillableBatches> JoinPartitioner::finish() {
  std::vector<SpillableBatches> partitions(options_.partition_count);
  for (Flush& flush : flushes_) {
    for (std::size_t i = 0; i < flush.partition_ids.size(); ++i)
      partitions[flush.partition_ids[i]].push_back(flush.blocks.get_batch(i));
    flush = {};
  }
  return partitions;
}

}  // namespace tenon
