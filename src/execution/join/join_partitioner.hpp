#pragma once

#include <mutex>

#include "execution/join/join_plan.hpp"
#include "execution/spill/materialize.hpp"
#include "execution/spill/spill_writer.hpp"

namespace tenon {

/// Returns the bytes per row of a table and its indexes, excluding the row data.
std::size_t estimate_table_bytes_per_row(const JoinPlan& plan);

/// Spills the rows of one side, partitioned by the hash of their keys.
class JoinPartitioner {
 public:
  static constexpr std::size_t kMaxPartitionCount = 256;

  struct Options {
    bool is_build_side;
    /// A power of two.
    std::size_t partition_count;
    /// Different seeds give independent partitionings.
    std::uint64_t seed = 0;
  };

  /// Partitioners of the same side can share `spill_writer`, and so its files.
  JoinPartitioner(JoinPlanPtr plan, const Options& options, SpillWriter& spill_writer, const Settings& settings);

  static std::size_t choose_partition_count(const JoinPlan& plan, double estimated_build_row_count,
                                            const Settings& settings);
  /// Returns the number of bytes to pass to each call of add.
  static std::size_t get_flush_bytes(const Settings& settings);

  /// Thread-safe.
  void add(std::span<SequencedBatch> batches);
  void add_all(const PipelineList& input);
  /// Returns the rows of each partition.
  std::vector<SpillableBatches> finish();

 private:
  /// The result of one call of add: blocks, and the partition of each.
  struct Flush {
    SpilledBatchList blocks;
    std::vector<std::uint16_t> partition_ids;
  };

  /// A row that can be dropped gets the id `options_.partition_count`.
  SelectionVector compute_partition_ids(const Batch& batch) const;

  JoinPlanPtr plan_;
  Options options_;
  SpillWriter& spill_writer_;
  const Settings& settings_;
  std::mutex mutex_;
  std::vector<Flush> flushes_;
};

}  // namespace tenon
