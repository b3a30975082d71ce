#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace tenon {

template <class T>
T load(const void* source) {
  T value;
  std::memcpy(&value, source, sizeof(T));
  return value;
}

template <class T>
void store(void* destination, const T& value) {
  std::memcpy(destination, &value, sizeof(T));
}

/// A string or binary value in 16 bytes: the size, then either up to 12 bytes padded with zeros, or a 4-byte prefix and
/// a pointer to the complete value. This is Arrow's string view with a pointer instead of a buffer index and offset.
class StringView {
 public:
  static constexpr std::size_t kInlineSize = 12;

  StringView() = default;
  /// References `text` without copying it if it is longer than kInlineSize.
  [[gnu::always_inline]] explicit StringView(std::string_view text) : head_(text.size()) {
    const char* data = text.data();
    const std::size_t size = text.size();
    // Overlapping loads copy an inline string without a loop or a call.
    if (size > kInlineSize) {
      tail_ = reinterpret_cast<std::uintptr_t>(data);
    } else if (size >= 8) {
      tail_ = load<std::uint64_t>(data + size - 8) >> 8 * (kInlineSize - size);
    } else if (size >= 4) {
      tail_ = std::uint64_t{load<std::uint32_t>(data + size - 4)} >> 8 * (8 - size);
    }
    if (size >= 4) head_ |= std::uint64_t{load<std::uint32_t>(data)} << 32;
    for (std::size_t i = 0; size < 4 && i < size; ++i)
      head_ |= std::uint64_t{load<std::uint8_t>(data + i)} << (32 + 8 * i);
  }

  /// Faster than the constructor. Requires that kInlineSize bytes are readable at `data`, whatever `size` is.
  static StringView from_padded(const char* data, std::size_t size) {
    static constexpr unsigned char kMasks[2 * kInlineSize] = {255, 255, 255, 255, 255, 255,
                                                              255, 255, 255, 255, 255, 255};
    const unsigned char* mask = kMasks + (kInlineSize - std::min(size, kInlineSize));
    StringView text;
    text.head_ = size | std::uint64_t{load<std::uint32_t>(data) & load<std::uint32_t>(mask)} << 32;
    text.tail_ = size > kInlineSize ? reinterpret_cast<std::uintptr_t>(data)
                                    : load<std::uint64_t>(data + 4) & load<std::uint64_t>(mask + 4);
    return text;
  }

  std::uint32_t size() const { return static_cast<std::uint32_t>(head_); }
  bool is_inline() const { return size() <= kInlineSize; }
  /// For an inline string, points into this object.
  const char* data() const& {
    return is_inline() ? reinterpret_cast<const char*>(this) + 4 : load<const char*>(&tail_);
  }
  std::string_view view() const& { return {data(), size()}; }
  std::string_view view() const&& = delete;

  std::uint64_t head() const { return head_; }
  std::uint64_t tail() const { return tail_; }

  friend bool operator==(const StringView& left, const StringView& right) {
    if (left.head_ != right.head_) return false;
    return left.tail_ == right.tail_ ||
           (!left.is_inline() && equals_non_inline(left.data(), right.data(), left.size()));
  }
  friend std::strong_ordering operator<=>(const StringView& left, const StringView& right) {
    if (left.prefix() != right.prefix()) return left.prefix() <=> right.prefix();
    return left.get_word_after_prefix() != right.get_word_after_prefix()
               ? left.get_word_after_prefix() <=> right.get_word_after_prefix()
               : left.view() <=> right.view();
  }

 private:
  /// Avoids the call to memcmp for common lengths.
  static bool equals_non_inline(const char* left, const char* right, std::size_t size) {
    if (size < 16 || size > 48) return std::memcmp(left, right, size) == 0;
    const auto xor_words = [&](std::size_t offset) {
      return load<__uint128_t>(left + offset) ^ load<__uint128_t>(right + offset);
    };
    return (xor_words(0) | xor_words(size / 2 - 8) | xor_words(size - 16)) == 0;
  }

  std::uint32_t prefix() const { return __builtin_bswap32(static_cast<std::uint32_t>(head_ >> 32)); }

  /// Returns the eight bytes after the prefix as a big-endian integer, padded with zeros.
  std::uint64_t get_word_after_prefix() const {
    return __builtin_bswap64(is_inline() ? tail_ : load<std::uint64_t>(data() + 4));
  }

  std::uint64_t head_ = 0;
  std::uint64_t tail_ = 0;
};

}  // namespace tenon
