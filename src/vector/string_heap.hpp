#pragma once

#include <vector>

#include "common/string_view.hpp"
#include "vector/buffer.hpp"

namespace tenon {

/// Owns the bytes of non-inline StringViews.
class StringHeap {
 public:
  StringView copy(std::string_view text) {
    return text.size() <= StringView::kInlineSize ? StringView(text) : copy_non_inline(text);
  }
  StringView copy(const StringView& text) { return text.is_inline() ? text : copy_non_inline(text.view()); }
  /// Keeps `owner` alive, so that StringViews may point into it without a copy.
  void retain(BufferOwner owner);
  /// Returns an owner of all current and future allocations of this heap.
  BufferOwner owner() const { return chunks_; }

 private:
  StringView copy_non_inline(std::string_view text);

  std::shared_ptr<std::vector<BufferOwner>> chunks_;
  char* next_ = nullptr;
  std::size_t remaining_bytes_ = 0;
  std::size_t chunk_size_ = 256;
};

/// Throws if `byte_count` exceeds the maximum size of a StringView.
void check_string_size(std::size_t byte_count);

}  // namespace tenon
