#include "execution/spill/memory_bounds.hpp"

#include <algorithm>

#include "formats/bounded_batches.hpp"
#include "runtime/parallel.hpp"
#include "vector/batch_serializer.hpp"

namespace tenon {

std::size_t get_worker_buffer_bytes(const Settings& settings) {
  constexpr std::size_t kBuffersPerThread = 8;
  return settings.memory_limit / settings.thread_count / kBuffersPerThread;
}

std::size_t estimate_row_bytes(std::span<const Batch> batches) {
  constexpr std::size_t kSampledBatchCount = 16;
  std::size_t byte_count = 0;
  std::size_t row_count = 0;
  for (std::size_t i = 0; i < batches.size(); i += ceil_div(batches.size(), kSampledBatchCount)) {
    byte_count += estimate_byte_size(batches[i]);
    row_count += batches[i].row_count;
  }
  return byte_count / std::max(row_count, 1UZ);
}

std::size_t get_bounded_batch_rows(std::size_t row_bytes, const Settings& settings) {
  return limit_batch_rows(settings.batch_rows, row_bytes, settings);
}

bool consume_in_bounded_slices(Batch batch, const Settings& settings, BatchConsumer consume) {
  // The row width is estimated for each slice, since wide rows are often adjacent.
  return consume_in_slices(std::move(batch), settings.batch_rows, [&](Batch slice) {
    const std::size_t row_bytes = estimate_byte_size(slice) / slice.row_count;
    return consume_in_slices(std::move(slice), get_bounded_batch_rows(row_bytes, settings), consume);
  });
}

Batch compact_if_sparse(Batch batch, const Settings& settings) {
  constexpr std::size_t kMaxSparsity = 4;
  if (batch.row_count * kMaxSparsity < settings.batch_rows) return compact_batch(batch);
  return batch;
}

}  // namespace tenon
