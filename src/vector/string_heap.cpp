#include "vector/string_heap.hpp"

#include <limits>

#include "common/errors.hpp"

namespace tenon {

void StringHeap::retain(BufferOwner owner) {
  if (!owner) return;
  if (!chunks_) chunks_ = std::make_shared<std::vector<BufferOwner>>();
  if (chunks_->empty() || chunks_->back() != owner) chunks_->push_back(std::move(owner));
}

StringView StringHeap::copy_non_inline(std::string_view text) {
  constexpr std::size_t kMaxChunkBytes = 64 << 10;
  if (text.size() > remaining_bytes_) {
    check_string_size(text.size());
    chunk_size_ = std::min(chunk_size_ * 4, kMaxChunkBytes);
    remaining_bytes_ = std::max(chunk_size_, text.size());
    const Buffer chunk(remaining_bytes_);
    next_ = chunk.as<char>();
    retain(chunk.owner());
  }
  std::memcpy(next_, text.data(), text.size());
  const StringView copied(std::string_view(next_, text.size()));
  next_ += text.size();
  remaining_bytes_ -= text.size();
  return copied;
}

void check_string_size(std::size_t byte_count) {
  if (byte_count > std::numeric_limits<std::int32_t>::max()) {
    throw_error("EXCEED_LIMIT_LENGTH", "A value of {} bytes exceeds the limit of 2 GiB.", byte_count);
  }
}

}  // namespace tenon
