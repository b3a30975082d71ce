#pragma once

#include <bit>
#include <span>
#include <string>
#include <string_view>

#include "common/string_view.hpp"

// Reads and writes the fields of binary formats.
namespace tenon {

/// Returns the memory of `values`, which is little-endian.
template <class Range>
std::string_view view_as_bytes(const Range& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class... T>
void append_little_endian(std::string& bytes, T... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof(T)), ...);
}

template <class... T>
void append_big_endian(std::string& bytes, T... values) {
  append_little_endian(bytes, std::byteswap(values)...);
}

/// Reads little-endian fields from a sketch that may be corrupt.
class SketchReader {
 public:
  /// A failed check raises the error `condition`, and names `function`. The arguments must outlive the reader.
  SketchReader(std::string_view bytes, std::string_view condition, std::string_view function)
      : bytes_(bytes), condition_(condition), function_(function) {}

  template <class T>
  T read() {
    return load<T>(read_bytes(sizeof(T)).data());
  }
  std::string_view read_bytes(std::size_t byte_count) {
    check_remaining(byte_count);
    offset_ += byte_count;
    return {bytes_.data() + offset_ - byte_count, byte_count};
  }

  /// Call it before allocating memory for a count that was read.
  void check_remaining(std::size_t byte_count) const {
    check(byte_count <= bytes_.size() - offset_, "it is truncated");
  }
  void check(bool is_valid, std::string_view reason) const {
    if (!is_valid) throw_invalid_sketch(reason);
  }

 private:
  [[noreturn]] void throw_invalid_sketch(std::string_view reason) const;

  std::string_view bytes_;
  std::string_view condition_;
  std::string_view function_;
  std::size_t offset_ = 0;
};

}  // namespace tenon
