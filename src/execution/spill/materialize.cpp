#include "execution/spill/materialize.hpp"

#include "execution/spill/memory_bounds.hpp"
#include "runtime/parallel.hpp"
#include "runtime/worker_local.hpp"
#include "vector/batch_serializer.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

class MaterializeSink : public Sink {
 public:
  /// With a null `reservation`, every batch is spilled.
  MaterializeSink(const MaterializeOptions& options, MemoryReservation* reservation, const Settings& settings,
                  absl::FunctionRef<void(std::span<SequencedBatch>)> spill_callback)
      : options_(options),
        reservation_(reservation),
        settings_(settings),
        spill_callback_(spill_callback),
        is_spilling_(!reservation),
        local_states_(settings.thread_count) {}

  bool consume(Batch batch, std::size_t morsel, std::size_t worker_index) override {
    LocalState& local_state = local_states_[worker_index];
    if (std::exchange(local_state.morsel, morsel) != morsel) local_state.next_row = 0;
    const std::size_t byte_count = estimate_byte_size(batch);
    if (is_spilling_) {
      batch = compact_if_sparse(std::move(batch), settings_);
    } else if (!try_reserve(batch, byte_count)) {
      batch = compact_batch(batch);
    }
    const std::size_t first_row = local_state.next_row;
    local_state.next_row += batch.row_count;
    local_state.buffered_batches.push_back({.morsel_index = morsel, .first_row = first_row, .batch = std::move(batch)});
    local_state.byte_count += byte_count;
    if (is_spilling_ && local_state.byte_count >= options_.spill_batch_bytes) flush_batches(local_state);
    return true;
  }

  std::optional<std::vector<Batch>> finish() {
    if (is_spilling_) {
      if (reservation_) reservation_->release();
      parallel_for(settings_.thread_count, local_states_.size(),
                   [&](std::size_t i) { flush_batches(local_states_[i]); });
      return std::nullopt;
    }
    std::vector<SequencedBatch*> ordered;
    for (LocalState& local_state : local_states_.get_values()) {
      for (SequencedBatch& sequenced : local_state.buffered_batches) ordered.push_back(&sequenced);
    }
    std::ranges::stable_sort(ordered, {}, &SequencedBatch::morsel_index);
    std::vector<Batch> batches;
    batches.reserve(ordered.size());
    for (SequencedBatch* sequenced : ordered) batches.push_back(std::move(sequenced->batch));
    return batches;
  }

 private:
  struct LocalState {
    std::vector<SequencedBatch> buffered_batches;
    std::size_t byte_count = 0;
    std::size_t morsel = 0;
    std::size_t next_row = 0;
  };

  bool try_reserve(const Batch& batch, std::size_t byte_count) {
    const MemoryReservation::ReservationResult result = reservation_->try_reserve(
        byte_count, estimate_copy_bytes(batch) + batch.row_count * options_.work_bytes_per_row);
    if (result == MemoryReservation::ReservationResult::MustSpill) {
      is_spilling_ = true;
      reservation_->release();
    }
    return result == MemoryReservation::ReservationResult::Granted;
  }

  void flush_batches(LocalState& local_state) const {
    for (auto begin = local_state.buffered_batches.begin(), end = begin; begin != local_state.buffered_batches.end();
         begin = end) {
      for (std::size_t byte_count = 0;
           end != local_state.buffered_batches.end() && byte_count <= options_.spill_batch_bytes; ++end)
        byte_count += estimate_byte_size(end->batch);
      spill_callback_({begin, end});
    }
    local_state.buffered_batches.clear();
    local_state.byte_count = 0;
  }

  MaterializeOptions options_;
  MemoryReservation* reservation_;
  const Settings& settings_;
  absl::FunctionRef<void(std::span<SequencedBatch>)> spill_callback_;
  std::atomic<bool> is_spilling_;
  WorkerLocal<LocalState> local_states_;
};

}  // namespace

std::size_t estimate_copy_bytes(const Batch& batch) {
  std::size_t byte_count = 0;
  for (const Vector& column : batch.columns) {
    byte_count += is_nested(column.type) ? estimate_byte_size(Batch{batch.row_count, {column}})
                                         : batch.row_count * get_byte_width(column.type);
  }
  return byte_count;
}

std::optional<std::vector<Batch>> materialize_or_spill(
    const PipelineList& input, const MaterializeOptions& options, MemoryReservation& reservation,
    const Settings& settings, absl::FunctionRef<void(std::span<SequencedBatch>)> spill_callback) {
  MaterializeSink sink(options, &reservation, settings, spill_callback);
  run_pipelines(input, sink, settings);
  return sink.finish();
}

void consume_in_chunks(const PipelineList& input, std::size_t chunk_bytes, const Settings& settings,
                       absl::FunctionRef<void(std::span<SequencedBatch>)> consume_chunk) {
  MaterializeSink sink({.work_bytes_per_row = 0, .spill_batch_bytes = chunk_bytes}, nullptr, settings, consume_chunk);
  run_pipelines(input, sink, settings);
  sink.finish();
}

Batch concatenate_batches(std::span<SequencedBatch> batches) {
  std::vector<Batch> inputs;
  for (SequencedBatch& sequenced : batches) inputs.push_back(std::exchange(sequenced.batch, {}));
  return concat(inputs);
}

}  // namespace tenon
