#pragma once

#include <memory>

#include "common/settings.hpp"
#include "runtime/task_context.hpp"

namespace tenon {

/// A fallback for work that cannot be partitioned and accesses its arrays sequentially, such as one window partition.
/// While it exists, the thread's large Buffers that exceed the memory limit are allocated in a memory-mapped temporary
/// file, whose pages are evicted every few milliseconds.
class ScopedMmapAllocator {
 public:
  explicit ScopedMmapAllocator(const Settings& settings, bool is_enabled = true) : settings_(settings) {
    task_->mmap_allocator = is_enabled ? this : nullptr;
  }
  ScopedMmapAllocator(const ScopedMmapAllocator&) = delete;
  ScopedMmapAllocator& operator=(const ScopedMmapAllocator&) = delete;

  /// Returns null if the allocation is small or fits in memory.
  std::shared_ptr<std::byte> allocate(std::size_t byte_count);

 private:
  class MappedFile;

  const Settings& settings_;
  ScopedTaskContext task_;
  std::shared_ptr<MappedFile> mapped_file_;
};

}  // namespace tenon
