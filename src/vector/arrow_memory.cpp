#include "vector/arrow_memory.hpp"

#include <arrow/buffer.h>
#include <arrow/memory_pool.h>

#include "runtime/allocator.hpp"

namespace tenon {
namespace {

/// Keeps no statistics, since MemoryPool has them.
class TrackedArrowPool final : public arrow::MemoryPool {
 public:
  /// The owning Buffer is stored in the kBlockAlignment bytes before the result.
  arrow::Status Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** output) override {
    if (size < 0 || std::cmp_greater(alignment, kBlockAlignment))
      return arrow::Status::Invalid("Cannot allocate ", size, " bytes with an alignment of ", alignment, ".");
    const Buffer buffer(kBlockAlignment + static_cast<std::size_t>(size));
    std::construct_at(buffer.as<Buffer>(), buffer);
    *output = buffer.as<std::uint8_t>() + kBlockAlignment;
    return arrow::Status::OK();
  }

  arrow::Status Reallocate(std::int64_t old_size, std::int64_t new_size, std::int64_t alignment,
                           std::uint8_t** data) override {
    if (new_size <= old_size && new_size > old_size / 2) return arrow::Status::OK();
    std::uint8_t* const old_data = *data;
    ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, data));
    std::copy_n(old_data, std::min(old_size, new_size), *data);
    Free(old_data, old_size, alignment);
    return arrow::Status::OK();
  }

  void Free(std::uint8_t* data, std::int64_t /*size*/, std::int64_t /*alignment*/) override {
    const Buffer last_owner = std::move(*reinterpret_cast<Buffer*>(data - kBlockAlignment));
  }

  std::int64_t bytes_allocated() const override { return 0; }
  std::int64_t total_bytes_allocated() const override { return 0; }
  std::int64_t num_allocations() const override { return 0; }
  std::string backend_name() const override { return "tenon"; }
};

class OwningArrowBuffer final : public arrow::Buffer {
 public:
  OwningArrowBuffer(const void* data, std::size_t byte_count, BufferOwner owner)
      : arrow::Buffer(static_cast<const std::uint8_t*>(data), static_cast<std::int64_t>(byte_count)),
        owner_(std::move(owner)) {}

 private:
  BufferOwner owner_;
};

}  // namespace

arrow::MemoryPool* get_arrow_memory_pool() {
  // Never destroyed, since exported arrays may outlive main.
  static auto* const kPool = new TrackedArrowPool;
  return kPool;
}

std::shared_ptr<arrow::Buffer> make_arrow_buffer(const void* data, std::size_t byte_count, BufferOwner owner) {
  return std::make_shared<OwningArrowBuffer>(data, byte_count, std::move(owner));
}

}  // namespace tenon
