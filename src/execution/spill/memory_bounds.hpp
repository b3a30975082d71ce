#pragma once

#include "catalog/table_provider.hpp"

// Limits, derived from the memory limit, on what one worker holds outside a MemoryReservation.
namespace tenon {

/// Returns the size at which a worker flushes an operator's buffer. It leaves room for the copy that the flush makes.
std::size_t get_worker_buffer_bytes(const Settings& settings);

/// Estimates the average row size from a sample of `batches`.
std::size_t estimate_row_bytes(std::span<const Batch> batches);
/// Returns how many rows of `row_bytes` each fit in one batch, from 1 to `settings.batch_rows`.
std::size_t get_bounded_batch_rows(std::size_t row_bytes, const Settings& settings);
/// Passes `batch` to `consume` in slices that are bounded by rows and by bytes. Returns whether it needs more input.
bool consume_in_bounded_slices(Batch batch, const Settings& settings, BatchConsumer consume);

/// Returns a deep copy of `batch` if it has few rows, since those may keep entire pages of their source alive.
Batch compact_if_sparse(Batch batch, const Settings& settings);

}  // namespace tenon
