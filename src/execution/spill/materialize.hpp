#pragma once

#include "execution/pipeline.hpp"
#include "runtime/memory_reservation.hpp"

namespace tenon {

/// A batch with its position in the input order.
struct SequencedBatch {
  std::size_t morsel_index;
  std::size_t first_row;
  Batch batch;
};

struct MaterializeOptions {
  /// The bytes that the operator allocates for each row after materialization, besides a copy of the column values.
  std::size_t work_bytes_per_row;
  /// The target input size of each `spill_callback` call.
  std::size_t spill_batch_bytes;
};

/// Estimates the size of a copy of the values of `batch` that shares the bytes of its top-level strings.
std::size_t estimate_copy_bytes(const Batch& batch);

/// Returns all batches of `input` in order if they fit in `reservation`. Otherwise passes all of them to
/// `spill_callback`, from several threads at once, and returns nullopt.
std::optional<std::vector<Batch>> materialize_or_spill(
    const PipelineList& input, const MaterializeOptions& options, MemoryReservation& reservation,
    const Settings& settings, absl::FunctionRef<void(std::span<SequencedBatch>)> spill_callback);

/// Passes the batches of `input` to `consume_chunk` in chunks of about `chunk_bytes`, from several threads at once.
void consume_in_chunks(const PipelineList& input, std::size_t chunk_bytes, const Settings& settings,
                       absl::FunctionRef<void(std::span<SequencedBatch>)> consume_chunk);

/// Returns one flat batch, and releases the data of `batches`.
Batch concatenate_batches(std::span<SequencedBatch> batches);

}  // namespace tenon
