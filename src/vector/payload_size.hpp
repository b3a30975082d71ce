#pragma once

#include <absl/functional/function_ref.h>

#include "vector/vector.hpp"

// The payload of a value is what a deep copy needs beyond the type's byte width: string bytes, entries and fields.
// Rows that share memory, as in a constant or a dictionary, each count in full, since a writer or a spill copies them.
namespace tenon {

inline bool has_payload(const DataType& type) { return is_stored_as_string(type) || is_nested(type); }

/// Returns the payload of `rows` of `vector`, which may have any encoding.
std::size_t count_payload_bytes(const Vector& vector, IndexRange rows);

/// Passes `batch` to `consume` in slices whose payload in the columns at `column_indices` is at most `max_bytes`. A
/// slice of one row may exceed it. Returns whether `consume` needs more input.
bool consume_within_bytes(Batch batch, std::span<const std::size_t> column_indices, std::size_t max_bytes,
                          absl::FunctionRef<bool(Batch)> consume);

}  // namespace tenon
