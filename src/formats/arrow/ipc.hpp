#pragma once

#include <memory>
#include <optional>
#include <string>
#include "vector/vector.hpp"

namespace tenon {

// Arrow's streaming format.

/// Appends a numeric suffix to duplicate field names in a struct, as Spark's clients expect.
std::string write_ipc(const StructType& schema, std::span<const Batch> batches, const std::string& time_zone,
                      bool use_compression = false);

/// Returns the approximate size in bytes of `batch` in the IPC format.
std::size_t estimate_ipc_size(const Batch& batch);
/// Returns consecutive slices of `batch` that each have one row, or an estimated size of at most `max_bytes`.
std::vector<Batch> split_by_ipc_size(const Batch& batch, std::size_t max_bytes);

struct IpcTable {
  StructType schema;
  std::vector<Batch> batches;
};

/// If `schema` is set, casts the columns to it by position.
IpcTable read_ipc(std::string_view bytes, BufferOwner owner, const std::optional<StructType>& schema);
inline IpcTable read_ipc(const std::shared_ptr<const std::string>& bytes, const std::optional<StructType>& schema) {
  return read_ipc(*bytes, bytes, schema);
}

}  // namespace tenon
