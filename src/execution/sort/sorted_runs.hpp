#pragma once

#include <condition_variable>

#include "execution/sort/run_merger.hpp"
#include "execution/spill/materialize.hpp"

namespace tenon {

/// External sort. All workers fill one buffer and sort it together, so the size and the number of the runs do not
/// depend on the thread count.
class SortedRuns {
 public:
  /// The batches' last columns are the keys.
  SortedRuns(std::span<const SortKey> keys, const Settings& settings);

  /// Returns the target input size of one add_chunk call.
  static std::size_t get_chunk_bytes(const Settings& settings);
  /// Consumes the batches of `chunk`. Thread-safe. It blocks while the buffer is full.
  void add_chunk(std::span<SequencedBatch> chunk);
  /// Returns the first `column_count` columns of all rows in stable sorted order.
  PipelineList merge(std::size_t column_count) &&;

 private:
  SortedRun write_run(std::vector<SequencedBatch> input);
  /// Merges each group of `fan_in` runs into one.
  void merge_run_groups(std::size_t fan_in);

  /// Ends with an added key, the row's position in the input.
  std::vector<SortKey> keys_;
  const Settings& settings_;
  /// The memory that sorting one run may use.
  std::size_t max_run_bytes_;
  SpillWriter spill_writer_;

  std::mutex mutex_;
  std::condition_variable state_changed_;
  std::vector<SequencedBatch> buffered_batches_;
  std::size_t buffered_bytes_ = 0;
  /// The thread that sets it has exclusive access to the members below.
  bool is_writing_ = false;
  std::size_t column_count_ = 0;
  std::vector<SortedRun> runs_;
};

}  // namespace tenon
