#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <string>
#include <utility>

#include "vector/variant/variant_view.hpp"
#include "vector/vector.hpp"

namespace tenon {

/// Encodes variants one after another, with the bytes that Spark gives them. Reuse one builder for many: it caches the
/// field names, since consecutive variants usually have the same. Throws VARIANT_SIZE_LIMIT.
class VariantBuilder {
 public:
  /// An object or an array that is being appended.
  struct Container {
    std::size_t start;
    std::size_t first_entry;
  };

  /// With `allows_duplicate_keys`, the last value of a repeated key is kept. Otherwise it is VARIANT_DUPLICATE_KEY.
  explicit VariantBuilder(bool allows_duplicate_keys = false) : allows_duplicate_keys_(allows_duplicate_keys) {}
  VariantBuilder(const VariantBuilder&) = delete;
  VariantBuilder& operator=(const VariantBuilder&) = delete;

  void append_null() { append_header(variant_encoding::Primitive::Null, 0); }
  void append_boolean(bool value);
  void append_long(std::int64_t value);
  void append_double(double value) { append_primitive(variant_encoding::Primitive::Double, value); }
  void append_date(std::int64_t days) {
    append_primitive(variant_encoding::Primitive::Date, static_cast<std::int32_t>(days));
  }
  void append_timestamp(std::int64_t micros) { append_primitive(variant_encoding::Primitive::Timestamp, micros); }
  /// `decimal` must have a precision and a scale of at most 38.
  void append_decimal(ScaledDecimal decimal);
  void append_string(std::string_view text);
  void append_uuid(std::string_view bytes);
  void append_variant(const VariantView& value);
  /// Appends a value of a type for which can_convert_to_variant is true. NULL becomes a variant null.
  void append_from(const Vector& values, std::size_t row);

  /// Each begin_field or begin_element is followed by one value.
  Container begin_object() const { return {.start = size_, .first_entry = fields_.size()}; }
  void begin_field(std::string_view name);
  void end_object(Container object);
  Container begin_array() const { return {.start = size_, .first_entry = element_starts_.size()}; }
  void begin_element() { element_starts_.push_back(static_cast<std::uint32_t>(size_)); }
  /// Appends variant nulls until `array` has `element_count` elements.
  void pad_array(Container array, std::size_t element_count);
  void end_array(Container array);

  /// Returns the metadata and then the value, and starts a new variant. It is valid until the builder's next use.
  std::string_view finish();
  /// Discards an unfinished variant.
  void reset();

 private:
  static constexpr std::uint32_t kNoId = UINT32_MAX;

  /// A cached field name.
  struct Key {
    std::string name;
    /// Names with different prefixes are in the order of the prefixes.
    std::uint64_t sort_prefix = 0;
    /// In the current variant's metadata.
    std::uint32_t id = kNoId;
    /// The name that followed this one last time.
    Key* next = nullptr;
  };

  struct Field {
    const Key* key;
    std::uint32_t start;
  };

  /// Returns the address of `byte_count` more bytes of the value.
  char* extend(std::size_t byte_count) {
    if (size_ + byte_count > capacity_) grow(size_ + byte_count);
    return buffer_.as<char>() + std::exchange(size_, size_ + byte_count);
  }
  /// Returns the address of the content.
  char* append_header(variant_encoding::Primitive type, std::size_t content_size) {
    char* header = extend(1 + content_size);
    *header = static_cast<char>(static_cast<unsigned>(type) << variant_encoding::kBasicTypeBits);
    return header + 1;
  }
  template <class T>
  void append_primitive(variant_encoding::Primitive type, T value) {
    store(append_header(type, sizeof(T)), value);
  }

  void grow(std::size_t min_capacity);
  void append_with_length(variant_encoding::Primitive type, std::string_view bytes);
  void append_nested(const Vector& values, std::size_t row);
  Key& find_or_add_key(std::string_view name);
  void remove_duplicate_fields(Container object);
  /// Moves the bytes from `start` on, and returns the address of the gap.
  char* insert_gap(std::size_t start, std::size_t byte_count);
  void encode_metadata();

  bool allows_duplicate_keys_;
  Buffer buffer_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  /// The entries of the unfinished objects and arrays, innermost last.
  TrackedVector<Field> fields_;
  TrackedVector<std::uint32_t> element_starts_;

  std::deque<Key> keys_;
  absl::flat_hash_map<std::string_view, Key*> keys_by_name_;
  Key* first_key_ = nullptr;
  /// Points to the prediction of the next name.
  Key** next_key_ = &first_key_;
  /// The current variant's keys by id, and those that `metadata_` encodes.
  std::vector<Key*> dictionary_;
  std::vector<Key*> encoded_dictionary_;
  std::string metadata_{variant_encoding::kEmptyMetadata};
};

/// Returns whether values of `type` can be variants. A struct or a map becomes an object, if `allows_objects` is set.
bool can_convert_to_variant(const DataType& type, bool allows_objects);

}  // namespace tenon
