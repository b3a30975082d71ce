#pragma once

#include <cstddef>

namespace tenon {

// The allocator behind Buffer.

inline constexpr std::size_t kBlockAlignment = 64;

/// Called whenever the total size of the live blocks is about to grow by a chunk of `growth_bytes`, to
/// `allocated_bytes`.
void prepare_allocator(std::size_t allocated_bytes, std::size_t growth_bytes);
/// Returns null if allocation fails.
void* allocate_block(std::size_t byte_count);
void free_block(void* block);
/// Returns the memory of freed blocks to the operating system.
void purge_free_blocks();
/// Calls purge_free_blocks() if it has not done so recently. An idle process calls this periodically.
void release_idle_memory();

/// Keeps freed blocks resident only within `memory_limit`.
///
/// Huge pages avoid most page faults and TLB misses, but each thread leaves tens of megabytes of them unused. They are
/// requested only if `memory_limit` is large enough for that.
void configure_allocator(std::size_t memory_limit, std::size_t thread_count);

}  // namespace tenon
