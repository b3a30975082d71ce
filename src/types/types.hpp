#pragma once

#include <cstdint>
#include <string>

#include "common/string_view.hpp"
#include "types/type_info.hpp"

namespace tenon {

using int128 = __int128_t;
using uint128 = __uint128_t;

/// A range of indices, such as the entries of an array or a map in its child vectors.
struct IndexRange {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  std::uint32_t end() const { return offset + size; }
};

/// Whether the type, or any type inside it, is `id`.
bool contains_type(const DataType& type, TypeId id);
bool is_orderable(const DataType& type);
/// Compares two types, ignoring field names and nullability.
bool has_same_structure(const DataType& left, const DataType& right);
DataType make_nullable(const DataType& type);
StructType make_nullable(const StructType& schema);
std::string_view get_interval_field_name(IntervalField field);

/// Calls `visitor(T{})` with the C++ type that stores a numeric, boolean, date or time type.
template <class Visitor>
decltype(auto) visit_number(const DataType& type, Visitor&& visitor) {
  switch (get_physical_type(type)) {
    case PhysicalType::Int8: return visitor(std::int8_t{});
    case PhysicalType::Int16: return visitor(std::int16_t{});
    case PhysicalType::Int32: return visitor(std::int32_t{});
    case PhysicalType::Int64: return visitor(std::int64_t{});
    case PhysicalType::Float: return visitor(float{});
    case PhysicalType::Double: return visitor(double{});
    default: return visitor(int128{});
  }
}

/// Like visit_number, for types stored as integers of up to 64 bits.
template <class Visitor>
decltype(auto) visit_integer(const DataType& type, Visitor&& visitor) {
  switch (get_physical_type(type)) {
    case PhysicalType::Int8: return visitor(std::int8_t{});
    case PhysicalType::Int16: return visitor(std::int16_t{});
    case PhysicalType::Int32: return visitor(std::int32_t{});
    default: return visitor(std::int64_t{});
  }
}

template <class Visitor>
decltype(auto) visit_floating(const DataType& type, Visitor&& visitor) {
  return type == TypeId::Float ? visitor(float{}) : visitor(double{});
}

template <class Visitor>
decltype(auto) visit_decimal(const DataType& type, Visitor&& visitor) {
  return type.precision() <= kMaxNarrowPrecision ? visitor(std::int64_t{}) : visitor(int128{});
}

/// Like visit_number, for every type that is not nested.
template <class Visitor>
decltype(auto) visit_scalar(const DataType& type, Visitor&& visitor) {
  return is_stored_as_string(type) ? visitor(StringView{}) : visit_number(type, visitor);
}

/// An opaque 16-byte value.
struct [[gnu::may_alias]] Bytes16 {
  std::uint64_t words[2];
};

/// Calls `visitor` with a type of `byte_width` bytes, for code that only copies values.
template <class Visitor>
decltype(auto) visit_width(std::size_t byte_width, Visitor&& visitor) {
  switch (byte_width) {
    case 1: return visitor(std::uint8_t{});
    case 2: return visitor(std::uint16_t{});
    case 4: return visitor(std::uint32_t{});
    case 8: return visitor(std::uint64_t{});
    default: return visitor(Bytes16{});
  }
}

}  // namespace tenon
