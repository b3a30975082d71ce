#pragma once

#include "catalog/table_provider.hpp"

// Bounds the batches of readers and encoders by bytes as well as rows.
namespace tenon {

/// Returns `max_row_count`, or fewer if rows of `row_bytes` each would exceed get_max_batch_bytes. At least 1.
std::size_t limit_batch_rows(std::size_t max_row_count, std::size_t row_bytes, const Settings& settings);
/// Returns the bytes that every value of `type` occupies, even NULL. It includes the fields of a struct.
std::size_t get_fixed_value_bytes(const DataType& type);
/// Passes `batch` to `consume` in slices of about `max_bytes` or less, or of one row. Returns whether `consume` needs
/// more input.
bool consume_in_sized_slices(Batch batch, std::size_t max_bytes, BatchConsumer consume);

}  // namespace tenon
