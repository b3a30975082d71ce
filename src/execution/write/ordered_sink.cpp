#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "execution/pipeline.hpp"
#include "runtime/memory_reservation.hpp"
#include "runtime/operator_metrics.hpp"
#include "runtime/task_scheduler.hpp"
#include "runtime/task_trace.hpp"
#include "runtime/worker_local.hpp"
#include "vector/batch_serializer.hpp"

namespace tenon {
namespace {

/// The rows that wait for earlier morsels, and the chunks in flight, may each take this fraction of the memory limit.
constexpr std::size_t kMemoryLimitDivisor = 8;
/// Buffering more than this for each thread does not improve throughput.
constexpr std::size_t kMaxBufferedBytesPerThread = 256 << 20;
constexpr std::size_t kMaxBufferedMorselsPerThread = 16;

/// Consecutive batches of the output.
struct BatchRun {
  void append(Batch batch, std::size_t batch_bytes) {
    row_count += batch.row_count;
    byte_count += batch_bytes;
    batches.emplace_back(std::move(batch), batch_bytes);
  }

  void append(BatchRun run) {
    for (auto& [batch, batch_bytes] : run.batches) append(std::move(batch), batch_bytes);
    producers.append_range(run.producers);
  }

  /// Each with its estimated size.
  std::vector<std::pair<Batch, std::size_t>> batches;
  std::size_t row_count = 0;
  std::size_t byte_count = 0;
  /// The trace nodes that produced the batches.
  std::vector<TraceNodeId> producers;
};

/// Restores the morsel order, splits the rows into chunks, and has any free thread encode and commit the chunks.
///
/// Only the earliest unfinished morsel, the head, appends to chunks. Later morsels buffer their rows, and block when
/// the buffers are full. The head never waits for them, so the sink always makes progress.
class OrderedSink : public Sink {
 public:
  OrderedSink(OrderedWriter& writer, const Settings& settings)
      : writer_(writer),
        settings_(settings),
        max_in_flight_count_(2 * settings.thread_count),
        chunk_row_count_(writer.get_chunk_row_count()),
        max_chunk_bytes_(settings.memory_limit / kMemoryLimitDivisor / max_in_flight_count_),
        max_buffered_row_count_(settings.thread_count * kMaxBufferedMorselsPerThread * kBatchesPerMorsel *
                                settings.batch_rows),
        max_buffered_bytes_(
            std::min(settings.memory_limit / kMemoryLimitDivisor, settings.thread_count * kMaxBufferedBytesPerThread)),
        local_runs_(settings.thread_count) {}

  bool consume(Batch batch, std::size_t morsel, std::size_t worker) override {
    // The lock is taken once for a run of batches, unless the writer is waiting for these rows.
    BatchRun& run = local_runs_[worker];
    const std::size_t batch_bytes = estimate_byte_size(batch);
    run.append(std::move(batch), batch_bytes);
    const bool is_awaited = run.row_count >= chunk_row_count_ && morsel == head_.load(std::memory_order_relaxed);
    if (!is_awaited && run.batches.size() < kBatchesPerMorsel && run.byte_count < get_max_batch_bytes(settings_))
      return !is_stopped_;

    std::unique_lock lock(mutex_);
    submit_run(std::exchange(run, {}), morsel);
    // Ready chunks are left to blocked threads, which most often wait for this morsel.
    encode_until(lock, [&] {
      return morsel > failed_morsel_ || (ready_chunks_.size() <= blocked_count_ && (morsel == head_ || has_capacity()));
    });
    return !is_stopped_ && morsel < failed_morsel_;
  }

  void end_morsel(std::size_t morsel, std::size_t worker, bool is_complete) override {
    std::unique_lock lock(mutex_);
    submit_run(std::exchange(local_runs_[worker], {}), morsel);
    if (is_complete) {
      buffered_morsels_[morsel].is_finished = true;
      advance_head();
    } else {
      failed_morsel_ = std::min(failed_morsel_, morsel);
    }
    state_changed_.notify_all();
    if (!is_complete) return;
    encode_until(
        lock, [&] { return ready_chunks_.empty() && (morsel < head_ || morsel > failed_morsel_ || has_capacity()); });
  }

  void flush() {
    std::unique_lock lock(mutex_);
    if (!open_chunk_.batches.empty()) ready_chunks_.push_back(std::move(open_chunk_));
    encode_until(lock, [&] { return ready_chunks_.empty(); });
    TraceStrand::split_node(last_commit_node_);
  }

  /// Returns true if the writer needs no more input, so that an error in a later row is irrelevant.
  bool is_satisfied() const { return is_satisfied_; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct BufferedMorsel {
    BatchRun run;
    bool is_finished = false;
  };

  struct EncodedChunk {
    OrderedWriter::Commit commit;
    TraceNodeId encode_node;
  };

  bool has_capacity() const {
    return buffered_row_count_ < max_buffered_row_count_ && buffered_bytes_ < max_buffered_bytes_ &&
           !is_under_memory_pressure(settings_);
  }

  void submit_run(BatchRun run, std::size_t morsel) {
    if (trace_) run.producers = {TraceStrand::split_node()};
    if (morsel == head_) return append_to_chunks(std::move(run));
    buffered_row_count_ += run.row_count;
    buffered_bytes_ += run.byte_count;
    buffered_morsels_[morsel].run.append(std::move(run));
  }

  void append_to_chunks(BatchRun run) {
    if (trace_) {
      // A chunk is formed only after all earlier rows were produced.
      const TraceStrand strand(trace_, std::move(run.producers));
      TraceStrand::split_node(last_append_node_);
      last_append_node_ = {TraceStrand::split_node()};
    }
    for (auto& [batch, batch_bytes] : run.batches) {
      open_chunk_.append(std::move(batch), batch_bytes);
      open_chunk_.producers = last_append_node_;
      if (open_chunk_.row_count < chunk_row_count_ && open_chunk_.byte_count < max_chunk_bytes_) continue;
      ready_chunks_.push_back(std::exchange(open_chunk_, {}));
      state_changed_.notify_all();
    }
  }

  void advance_head() {
    while (auto node = buffered_morsels_.extract(head_)) {
      BufferedMorsel& morsel = node.mapped();
      buffered_row_count_ -= morsel.run.row_count;
      buffered_bytes_ -= morsel.run.byte_count;
      append_to_chunks(std::move(morsel.run));
      if (!morsel.is_finished) return;
      ++head_;
    }
  }

  bool can_encode() const { return !ready_chunks_.empty() && next_chunk_ - next_commit_ < max_in_flight_count_; }

  /// Encodes ready chunks, or blocks, until `is_done` returns true or the sink stops.
  void encode_until(Lock& lock, absl::FunctionRef<bool()> is_done) {
    const auto has_finished = [&] { return is_stopped_ || is_done(); };
    while (!has_finished()) {
      if (!can_encode()) {
        const ScopedOperatorTimer untimed(nullptr);
        const ScopedBlockingRegion blocking;
        // `is_done` reads `blocked_count_`, which must not include this thread then.
        while (!can_encode() && !has_finished()) {
          ++blocked_count_;
          state_changed_.wait(lock);
          --blocked_count_;
        }
        continue;
      }
      try {
        encode_next_chunk(lock);
        commit_encoded_chunks(lock);
      } catch (...) {
        if (!lock.owns_lock()) lock.lock();
        is_stopped_ = true;
        state_changed_.notify_all();
        throw;
      }
    }
  }

  void encode_next_chunk(Lock& lock) {
    BatchRun chunk = std::move(ready_chunks_.front());
    ready_chunks_.pop_front();
    const std::size_t chunk_index = next_chunk_++;
    state_changed_.notify_all();
    lock.unlock();
    const TraceStrand strand(trace_, std::move(chunk.producers));
    std::vector<Batch> batches;
    for (auto& [batch, batch_bytes] : chunk.batches) batches.push_back(std::move(batch));
    EncodedChunk encoded{.commit = writer_.encode(std::move(batches)), .encode_node = TraceStrand::split_node()};
    lock.lock();
    encoded_chunks_.emplace(chunk_index, std::move(encoded));
  }

  /// While one thread commits, `next_commit_` is not in `encoded_chunks_`, so no other thread commits.
  void commit_encoded_chunks(Lock& lock) {
    while (auto node = encoded_chunks_.extract(next_commit_)) {
      if (is_stopped_) return;
      lock.unlock();
      const TraceStrand strand(trace_, last_commit_node_);
      TraceStrand::split_node({&node.mapped().encode_node, 1});
      const bool needs_more_input = node.mapped().commit();
      node = {};
      if (trace_) last_commit_node_ = {TraceStrand::split_node()};
      lock.lock();
      ++next_commit_;
      if (!needs_more_input) is_stopped_ = is_satisfied_ = true;
      state_changed_.notify_all();
    }
  }

  OrderedWriter& writer_;
  const Settings& settings_;
  const std::size_t max_in_flight_count_;
  const std::size_t chunk_row_count_;
  const std::size_t max_chunk_bytes_;
  const std::size_t max_buffered_row_count_;
  const std::size_t max_buffered_bytes_;
  TaskTrace* const trace_ = TraceStrand::get_current_trace();
  WorkerLocal<BatchRun> local_runs_;
  // These two are written under the mutex, and also read without it.
  std::atomic<std::size_t> head_ = 0;
  std::atomic<bool> is_stopped_ = false;

  alignas(64) std::mutex mutex_;
  std::condition_variable state_changed_;
  std::size_t blocked_count_ = 0;
  std::size_t failed_morsel_ = SIZE_MAX;
  std::map<std::size_t, BufferedMorsel> buffered_morsels_;
  std::size_t buffered_row_count_ = 0;
  std::size_t buffered_bytes_ = 0;
  BatchRun open_chunk_;
  std::deque<BatchRun> ready_chunks_;
  std::size_t next_chunk_ = 0;
  std::map<std::size_t, EncodedChunk> encoded_chunks_;
  std::size_t next_commit_ = 0;
  bool is_satisfied_ = false;
  /// Each has at most one element.
  std::vector<TraceNodeId> last_append_node_;
  std::vector<TraceNodeId> last_commit_node_;
};

}  // namespace

void write_in_order(const PipelineList& pipelines, OrderedWriter& writer, const Settings& settings) {
  OrderedSink sink(writer, settings);
  try {
    run_pipelines(pipelines, sink, settings);
  } catch (...) {
    if (!sink.is_satisfied()) throw;
  }
  sink.flush();
}

}  // namespace tenon
