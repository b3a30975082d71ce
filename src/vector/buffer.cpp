#include "vector/buffer.hpp"

#include "runtime/allocation_limit.hpp"
#include "runtime/allocator.hpp"
#include "runtime/memory_pool.hpp"
#include "runtime/mmap_allocator.hpp"

namespace tenon {

Buffer::Buffer(std::size_t byte_count) {
  byte_count = (byte_count + kPadding + kBlockAlignment - 1) / kBlockAlignment * kBlockAlignment;
  const TaskContext& task = get_task_context();
  if (task.allocation_limit) task.allocation_limit->add_allocation(byte_count);
  if (task.mmap_allocator) data_ = task.mmap_allocator->allocate(byte_count);
  if (!data_) data_ = MemoryPool::get_current_pool().allocate(byte_count);
}

}  // namespace tenon
