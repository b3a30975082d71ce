#pragma once

#include "vector/vector.hpp"

// Serializes a batch to contiguous bytes, which only the same build of Tenon can read.
namespace tenon {

PaddedBytes serialize_batch(const Batch& batch);
/// The returned columns point into `bytes`, which is modified in place.
Batch deserialize_batch(const Buffer& bytes, std::span<const DataType> types);
/// Returns a deep copy that references no other buffer. A slice keeps its parent alive, and a string its page.
Batch compact_batch(const Batch& batch);

/// Estimates the serialized size of `batch` from a sample of its rows.
std::size_t estimate_byte_size(const Batch& batch);
std::vector<DataType> get_types(const Batch& batch);

}  // namespace tenon
