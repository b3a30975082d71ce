#include "execution/sort/sorted_runs.hpp"

#include <absl/cleanup/cleanup.h>

#include <ranges>

#include "execution/sort/sorted_rows.hpp"
#include "execution/spill/memory_bounds.hpp"
#include "runtime/operator_metrics.hpp"
#include "runtime/task_scheduler.hpp"
#include "vector/batch_serializer.hpp"

namespace tenon {
namespace {

/// One run is sorted while the next is buffered, and the rest of the memory is for the input pipeline.
constexpr std::size_t kRunMemoryDivisor = 3;
constexpr std::size_t kChunksPerWorkerBuffer = 4;

/// The thread's worker helps to sort the current run in the meantime.
void wait_until(std::condition_variable& state_changed, std::unique_lock<std::mutex>& lock,
                absl::FunctionRef<bool()> is_ready) {
  if (is_ready()) return;
  const ScopedOperatorTimer untimed(nullptr);
  const ScopedBlockingRegion blocking;
  state_changed.wait(lock, is_ready);
}

}  // namespace

SortedRuns::SortedRuns(std::span<const SortKey> keys, const Settings& settings)
    : keys_(keys.begin(), keys.end()),
      settings_(settings),
      max_run_bytes_(get_available_bytes(settings) / kRunMemoryDivisor),
      spill_writer_(settings) {
  keys_.emplace_back();
}

std::size_t SortedRuns::get_chunk_bytes(const Settings& settings) {
  return get_worker_buffer_bytes(settings) / kChunksPerWorkerBuffer;
}

void SortedRuns::add_chunk(std::span<SequencedBatch> chunk) {
  std::size_t byte_count = 0;
  for (auto& [morsel, first_row, batch] : chunk) {
    batch.columns.push_back(make_row_ids(morsel, first_row, batch.row_count));
    byte_count += estimate_byte_size(batch) + estimate_copy_bytes(batch) + batch.row_count * kSortBytesPerRow;
  }
  std::unique_lock lock(mutex_);
  wait_until(state_changed_, lock, [&] { return buffered_bytes_ <= max_run_bytes_; });
  std::ranges::move(chunk, std::back_inserter(buffered_batches_));
  buffered_bytes_ += byte_count;
  if (buffered_bytes_ <= max_run_bytes_) return;

  // The thread that fills the buffer writes it.
  wait_until(state_changed_, lock, [&] { return !is_writing_; });
  std::vector<SequencedBatch> input = std::exchange(buffered_batches_, {});
  buffered_bytes_ = 0;
  is_writing_ = true;
  state_changed_.notify_all();
  lock.unlock();
  const absl::Cleanup end_writing = [&] {
    lock.lock();
    is_writing_ = false;
    state_changed_.notify_all();
  };
  runs_.push_back(write_run(std::move(input)));
}

SortedRun SortedRuns::write_run(std::vector<SequencedBatch> input) {
  // The sort is stable, so batches that are in input order need no position key.
  std::ranges::sort(input, {},
                    [](const SequencedBatch& batch) { return std::pair(batch.morsel_index, batch.first_row); });
  std::vector<Batch> batches;
  for (SequencedBatch& sequenced : input) batches.push_back(std::move(sequenced.batch));
  const std::vector<DataType> types = get_types(batches[0]);
  column_count_ = types.size();
  auto rows = std::make_shared<SortedRows>(std::move(batches), types, std::span(keys_).first(keys_.size() - 1),
                                           column_count_ - keys_.size(), settings_);
  return write_sorted_run(make_sorted_source(std::move(rows), settings_), keys_.size(), spill_writer_, settings_);
}

void SortedRuns::merge_run_groups(std::size_t fan_in) {
  SpillWriter writer(settings_);
  std::vector<SortedRun> inputs = std::exchange(runs_, {});
  for (const auto group : inputs | std::views::chunk(fan_in)) {
    MorselSource merged = merge_sorted_runs(group | std::views::as_rvalue | std::ranges::to<std::vector>(), keys_,
                                            column_count_, settings_);
    runs_.push_back(write_sorted_run(std::move(merged), keys_.size(), writer, settings_));
  }
}

PipelineList SortedRuns::merge(std::size_t column_count) && {
  if (!buffered_batches_.empty()) runs_.push_back(write_run(std::exchange(buffered_batches_, {})));
  if (runs_.empty()) return {};
  const std::size_t fan_in = get_max_fan_in(runs_, settings_);
  while (runs_.size() > fan_in) merge_run_groups(fan_in);
  return {{merge_sorted_runs(std::move(runs_), keys_, column_count, settings_)}};
}

}  // namespace tenon
