#pragma once

#include <optional>
#include <string_view>

#include "common/errors.hpp"
#include "types/decimal.hpp"
#include "vector/variant/variant_encoding.hpp"

// Reads variants in place. The bytes are untrusted: each accessor checks those that it reads, and throws
// MALFORMED_VARIANT.
namespace tenon {

enum class VariantKind : std::uint8_t {
  Null,
  Boolean,
  Long,
  Float,
  Double,
  Decimal,
  Date,
  Timestamp,
  TimestampNtz,
  Binary,
  String,
  Uuid,
  Object,
  Array,
};

/// `reason` completes the sentence "A variant is malformed: ...".
[[noreturn]] void throw_malformed_variant(std::string_view reason);

/// Compares field names in the order of Spark's objects, which is by UTF-16 code unit.
bool is_variant_key_less(std::string_view left, std::string_view right);

/// Returns the size of the metadata at the start of `bytes`, or nullopt if it is truncated.
std::optional<std::size_t> find_variant_metadata_size(std::string_view bytes);

/// A value within a variant. A default-constructed view is absent, and has no accessor but has_value.
class VariantView {
 public:
  VariantView() = default;
  /// `value` may extend past the end of the value.
  VariantView(std::string_view metadata, std::string_view value);
  /// `stored` is the metadata and then the value.
  static VariantView from_stored(std::string_view stored);

  bool has_value() const { return !value_.empty(); }
  VariantKind get_kind() const;
  bool is_object() const { return get_basic_type() == variant_encoding::BasicType::Object; }
  bool is_array() const { return get_basic_type() == variant_encoding::BasicType::Array; }
  bool is_null() const { return value_[0] == 0; }
  /// Returns exactly the bytes of the value. Its field ids refer to the metadata.
  std::string_view get_value_bytes() const;

  // Each of these requires the kind that it is named for.
  bool get_boolean() const { return get_primitive() == variant_encoding::Primitive::True; }
  /// For a long, a date or a timestamp.
  std::int64_t get_integer() const;
  float get_float() const { return load<float>(get_value_bytes().data() + 1); }
  double get_double() const { return load<double>(get_value_bytes().data() + 1); }
  ScaledDecimal get_decimal() const;
  /// Like get_decimal, without the trailing zeros of the fraction.
  ScaledDecimal get_normalized_decimal() const;
  /// For a string, a binary value or a UUID.
  std::string_view get_bytes() const;

 private:
  friend class VariantContainer;

  variant_encoding::BasicType get_basic_type() const {
    return static_cast<variant_encoding::BasicType>(value_[0] & ((1 << variant_encoding::kBasicTypeBits) - 1));
  }
  unsigned get_type_bits() const { return static_cast<unsigned char>(value_[0]) >> variant_encoding::kBasicTypeBits; }
  variant_encoding::Primitive get_primitive() const {
    return static_cast<variant_encoding::Primitive>(get_type_bits());
  }

  std::string_view metadata_;
  std::string_view value_;
};

/// The fields of an object, or the elements of an array.
class VariantContainer {
 public:
  /// `value` must be an object or an array.
  explicit VariantContainer(const VariantView& value);

  std::size_t size() const { return size_; }
  /// These two require an `index` below size().
  VariantView get_child(std::size_t index) const;
  std::string_view get_key(std::size_t index) const;
  /// The result is absent if the object has no such field.
  VariantView find_field(std::string_view key) const;

  /// Calls `visit(index, child)` in order. Children that overlap are malformed, so a recursive traversal is linear.
  template <class Visit>
  void for_each_child(Visit visit) const {
    check_stack_depth();
    std::size_t total_size = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      const VariantView child = get_child(i);
      total_size += child.get_value_bytes().size();
      if (total_size > data_.size()) throw_malformed_variant("the values in an object or an array overlap");
      visit(i, child);
    }
  }

 private:
  friend class VariantView;

  std::string_view metadata_;
  /// The encoded children.
  std::string_view data_;
  const char* ids_ = nullptr;
  const char* offsets_ = nullptr;
  std::size_t size_ = 0;
  std::size_t id_width_ = 0;
  std::size_t offset_width_ = 0;
  // The dictionary in the metadata, which is decoded only for an object.
  std::string_view key_bytes_;
  const char* key_offsets_ = nullptr;
  std::size_t key_count_ = 0;
  std::size_t key_offset_width_ = 0;
};

/// Returns whether every value within `stored` can be read.
bool is_well_formed_variant(std::string_view stored);

}  // namespace tenon
