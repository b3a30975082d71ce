#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace tenon {

/// Counts allocated bytes, as a node of the tree process > query > operator. An allocation is charged to an account of
/// the current CPU, which reports to the pool and its ancestors only in chunks, so allocations do not contend.
/// Allocations may outlive their pool, and stay counted in its ancestors.
class MemoryPool {
 public:
  /// Each account reports when its total has changed by `chunk_bytes`.
  MemoryPool(const MemoryPool& parent, std::size_t chunk_bytes);
  ~MemoryPool();
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;

  static const MemoryPool& get_process_pool();
  /// Returns the pool of the current query, or else of the process.
  static const MemoryPool& get_query_pool();
  /// Returns the pool of the current operator, or else get_query_pool().
  static const MemoryPool& get_current_pool();

  /// Returns uninitialized memory, aligned to kBlockAlignment. Throws UNABLE_TO_ACQUIRE_MEMORY if the system has none.
  /// The memory limit is enforced by MemoryReservation, not here.
  std::shared_ptr<std::byte> allocate(std::size_t byte_count) const;

  /// Includes the descendants. It is off by less than one chunk for each account.
  std::size_t get_allocated_bytes() const;
  std::size_t get_peak_bytes() const;
  std::size_t get_chunk_bytes() const { return chunk_bytes_; }

 private:
  struct Node;
  class Account;

  MemoryPool(std::shared_ptr<Node> parent, std::size_t chunk_bytes);

  std::size_t chunk_bytes_;
  std::shared_ptr<Node> node_;
  std::vector<std::shared_ptr<Account>> accounts_;
};

}  // namespace tenon
