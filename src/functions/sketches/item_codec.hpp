#pragma once

#include <absl/functional/function_ref.h>

#include "functions/sketches/sketch_bytes.hpp"
#include "vector/builder.hpp"

namespace tenon {

/// Converts the values of one type to and from the items of a sketch. An item is the bytes of a string, or the memory
/// of another value.
class ItemCodec {
 public:
  static bool supports_type(const DataType& type);
  /// Requires supports_type(type).
  explicit ItemCodec(DataType type);

  const DataType& type() const { return type_; }

  /// Returns the items of `values`, as BINARY.
  static Vector to_items(const Vector& values);
  void append_value(std::string_view item, VectorBuilder& out) const;
  /// Returns Java's hashCode(), mixed as DataSketches does. That of a decimal is not Spark's.
  std::uint32_t hash_item(std::string_view item) const;

  /// These have Spark's serialized format.
  void write_items(std::span<const StringView> items, std::string& bytes) const;
  void read_items(SketchReader& reader, std::size_t item_count,
                  absl::FunctionRef<void(std::size_t index, std::string_view item)> consume) const;

 private:
  enum class Format : std::uint8_t { Bit, TaggedNumber, Word, String, BigInteger };

  /// Returns the value of a Format::TaggedNumber or a Format::BigInteger.
  int128 read_integer(SketchReader& reader) const;

  DataType type_;
  Format format_ = Format::Word;
  /// For Format::TaggedNumber, the byte that names its Java class, and the size of its value.
  std::uint8_t tag_ = 0;
  std::size_t tagged_size_ = 0;
};

}  // namespace tenon
