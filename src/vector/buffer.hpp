#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace tenon {

/// Shared ownership of an allocation.
using BufferOwner = std::shared_ptr<const void>;

/// Bytes past the end of every allocation that may be read or overwritten, so that loops can work in whole words.
inline constexpr std::size_t kPadding = 64;

/// A shared pointer to uninitialized memory. Only its creator writes to it, before sharing it.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t byte_count);
  /// Refers to memory that `owner` keeps alive. It has no padding.
  Buffer(const BufferOwner& owner, const void* data) : data_(owner, static_cast<std::byte*>(const_cast<void*>(data))) {}

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_.get());
  }
  Buffer slice(std::size_t byte_offset) const { return data_ ? Buffer(data_, data_.get() + byte_offset) : Buffer(); }
  BufferOwner owner() const { return data_; }
  explicit operator bool() const { return data_ != nullptr; }

 private:
  std::shared_ptr<std::byte> data_;
};

/// A Buffer viewed as an uninitialized array of trivial values.
template <class T>
class TypedBuffer {
 public:
  TypedBuffer() = default;
  explicit TypedBuffer(std::size_t size) : buffer_(size * sizeof(T)), size_(size) {}
  TypedBuffer(std::size_t size, T value) : TypedBuffer(size) { std::fill_n(data(), size, value); }

  T* data() const { return buffer_.as<T>(); }
  T& operator[](std::size_t index) const { return data()[index]; }
  T* begin() const { return data(); }
  T* end() const { return data() + size_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  void truncate(std::size_t size) { size_ = size; }
  const Buffer& buffer() const { return buffer_; }

 private:
  Buffer buffer_;
  std::size_t size_ = 0;
};

/// Allocates a standard container's memory from Buffers, so that it counts toward the memory limit.
template <class T>
struct TrackedAllocator {
  using value_type = T;

  TrackedAllocator() = default;
  template <class Other>
  explicit TrackedAllocator(const TrackedAllocator<Other>&) {}
  friend bool operator==(TrackedAllocator, TrackedAllocator) { return true; }

  /// The owning Buffer is stored just before the values.
  T* allocate(std::size_t count) {
    const Buffer buffer(sizeof(Buffer) + count * sizeof(T));
    return reinterpret_cast<T*>(std::construct_at(buffer.as<Buffer>(), buffer) + 1);
  }
  void deallocate(T* values, std::size_t) {
    const Buffer last_owner = std::move(reinterpret_cast<Buffer*>(values)[-1]);
  }
};

template <class T>
using TrackedVector = std::vector<T, TrackedAllocator<T>>;

/// Bytes that are followed by kPadding readable bytes.
struct PaddedBytes {
  std::string_view bytes;
  Buffer buffer;
};

/// Prefetches a cache line that is needed kPrefetchDistance lookups later. It targets the L2 cache, which allows many
/// more outstanding misses than L1.
inline void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }
inline constexpr std::size_t kPrefetchDistance = 96;

}  // namespace tenon
