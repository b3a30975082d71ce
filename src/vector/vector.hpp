#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "types/types.hpp"
#include "vector/buffer.hpp"
#include "vector/string_heap.hpp"

namespace tenon {

using RowIndex = std::uint32_t;
using RowIndices = std::span<const RowIndex>;
/// An owning list of row indices.
using SelectionVector = TypedBuffer<RowIndex>;
inline constexpr RowIndex kNoRow = std::numeric_limits<RowIndex>::max();

enum class Encoding : std::uint8_t {
  Flat,
  /// One physical row represents every row.
  Constant,
  /// For strings, and for numbers directly after a scan: `values` holds 32-bit indices into a flat, non-empty
  /// dictionary that has no NULLs.
  Dictionary,
};

/// One column of a batch: immutable once filled, and cheap to copy. A NULL row still holds a readable value (a valid
/// StringView, IndexRange or dictionary index), so loops need not skip it. The children of an array, map or struct are
/// flat.
struct Vector {
  /// Returns a flat vector with uninitialized values.
  static Vector allocate(DataType type, std::size_t size);
  /// Returns a constant NULL vector.
  static Vector make_null(const DataType& type, std::size_t size);
  static Vector make_dictionary(std::shared_ptr<const std::vector<Vector>> dictionary, Buffer indices,
                                std::size_t size);
  /// Builds an array or a map from its `ranges` and entries, or a struct (with no `ranges`) from its fields.
  static Vector make_nested(DataType type, std::size_t size, Buffer ranges, std::vector<Vector> children);
  template <class T>
  static Vector make_flat(DataType type, const TypedBuffer<T>& values) {
    return {.type = std::move(type), .size = values.size(), .values = values.buffer()};
  }
  /// Returns a constant vector with one row.
  template <class T>
  static Vector make_scalar(DataType type, T value) {
    return make_flat(std::move(type), TypedBuffer<T>(1, value)).repeat_row(0, 1);
  }
  static Vector make_string_scalar(DataType type, std::string_view text);

  template <class T>
  T* data() const {
    return values.as<T>();
  }
  /// One byte for each physical row: 1 if it is not NULL. Null if no row is NULL.
  std::uint8_t* valid() const { return validity.as<std::uint8_t>(); }
  const Vector& child(std::size_t index) const { return (*children)[index]; }
  const Vector& dictionary() const { return child(0); }

  bool is_flat() const { return encoding == Encoding::Flat; }
  bool is_constant() const { return encoding == Encoding::Constant; }
  bool is_dictionary() const { return encoding == Encoding::Dictionary; }

  // Access to single rows, under any encoding.
  std::size_t get_physical_row(std::size_t row) const { return is_constant() ? 0 : row; }
  bool is_null(std::size_t row) const { return validity && !valid()[get_physical_row(row)]; }
  template <class T>
  const T& at(std::size_t row) const {
    return is_dictionary() ? dictionary().data<T>()[data<RowIndex>()[row]] : data<T>()[get_physical_row(row)];
  }
  std::string_view get_string(std::size_t row) const { return at<StringView>(row).view(); }
  /// Returns the range of a nested value in the children: its entries, or the single row of a struct's fields.
  IndexRange get_child_range(std::size_t row) const {
    return type == TypeId::Struct ? IndexRange{static_cast<RowIndex>(get_physical_row(row)), 1} : at<IndexRange>(row);
  }
  /// Requires a type whose physical type is an integer.
  int128 get_integer(std::size_t row) const;

  Vector slice(std::size_t offset, std::size_t count) const;
  /// Returns a constant vector that repeats `row` `count` times.
  Vector repeat_row(std::size_t row, std::size_t count) const;
  /// Returns the same values as `target_type`, which must have the same physical type.
  Vector reinterpret_type(const DataType& target_type) const;

  DataType type;
  Encoding encoding = Encoding::Flat;
  std::size_t size = 0;
  Buffer values{};
  Buffer validity{};
  /// Owns the bytes of the non-inline StringViews in `values`.
  BufferOwner string_owner{};
  /// Shared, so that the pointer tells whether two vectors have the same dictionary.
  std::shared_ptr<const std::vector<Vector>> children{};
};

/// A horizontal slice of a table. It may have rows but no columns.
struct Batch {
  Batch slice(std::size_t offset, std::size_t count) const;
  Batch select(std::span<const std::size_t> column_indices) const;

  std::size_t row_count = 0;
  std::vector<Vector> columns{};
};

std::size_t count_rows(std::span<const Batch> batches);

}  // namespace tenon
