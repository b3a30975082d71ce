#pragma once

#include <arrow/type_fwd.h>

#include "vector/buffer.hpp"

namespace tenon {

/// Returns a pool whose allocations are Buffers, so that they count toward the memory limit.
arrow::MemoryPool* get_arrow_memory_pool();
/// Returns a view of the `byte_count` bytes at `data` that keeps `owner` alive.
std::shared_ptr<arrow::Buffer> make_arrow_buffer(const void* data, std::size_t byte_count, BufferOwner owner);

}  // namespace tenon
