#pragma once

#include "vector/vector.hpp"

namespace tenon {

/// Builds a flat vector row by row. Strings are copied.
class VectorBuilder {
 public:
  explicit VectorBuilder(DataType type, std::size_t initial_capacity = 0);

  const DataType& type() const { return type_; }
  std::size_t size() const { return size_; }

  /// T must be the physical type of type().
  template <class T>
  void append(T value) {
    if (size_ == capacity_) grow(size_ + 1);
    values_.as<T>()[size_++] = value;
  }
  /// Requires a type whose physical type is an integer.
  void append_integer(int128 value);
  void append_string(std::string_view text) { append(heap_.copy(text)); }
  /// Returns a copy of `text` that lives as long as the builder and its results.
  StringView copy_string(const StringView& text) { return heap_.copy(text); }
  void append_null();
  void append_from(const Vector& source, std::size_t row);
  void append_rows(const Vector& source, RowIndices rows);
  /// Keeps `owner` alive, so that appended StringViews may point into it.
  void retain(BufferOwner owner) { heap_.retain(std::move(owner)); }

  /// To append an array, map or struct, append its entries or fields to the children, then call finish_nested_value().
  VectorBuilder& child(std::size_t index) { return children_[index]; }
  void finish_nested_value();
  /// Removes the rows from index `size` on, and the entries of an unfinished nested value.
  void truncate(std::size_t size);

  /// Returns the rows appended so far. Later appends do not change the result.
  Vector finish() const;

 private:
  void grow(std::size_t min_capacity);

  DataType type_;
  std::size_t byte_width_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  std::size_t finished_entry_count_ = 0;
  Buffer values_;
  /// Null until the first NULL is appended. Rows not yet appended are marked valid.
  Buffer validity_;
  StringHeap heap_;
  std::vector<VectorBuilder> children_;
};

}  // namespace tenon
