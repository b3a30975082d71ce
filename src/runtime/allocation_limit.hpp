#pragma once

#include <cstddef>
#include <exception>

#include "runtime/task_context.hpp"

namespace tenon {

/// It is not an Error, so that code which recovers from a query's errors does not catch it.
struct AllocationLimitExceeded : std::exception {};

/// While it exists, counts the bytes of the Buffers that this thread allocates, whether or not they are freed again.
class ScopedAllocationLimit {
 public:
  explicit ScopedAllocationLimit(std::size_t max_bytes) : max_bytes_(max_bytes) { task_->allocation_limit = this; }
  ScopedAllocationLimit(const ScopedAllocationLimit&) = delete;
  ScopedAllocationLimit& operator=(const ScopedAllocationLimit&) = delete;

  /// Called before each allocation. Throws AllocationLimitExceeded if the total exceeds `max_bytes`.
  void add_allocation(std::size_t byte_count) {
    allocated_bytes_ += byte_count;
    if (allocated_bytes_ > max_bytes_) throw AllocationLimitExceeded();
  }
  std::size_t get_allocated_bytes() const { return allocated_bytes_; }

 private:
  std::size_t max_bytes_;
  std::size_t allocated_bytes_ = 0;
  ScopedTaskContext task_;
};

}  // namespace tenon
