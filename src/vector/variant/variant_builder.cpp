#include "vector/variant/variant_builder.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "common/string_search.hpp"
#include "common/strings.hpp"

namespace tenon {
namespace {

using namespace variant_encoding;

void check_size(std::size_t byte_count) {
  if (byte_count > kMaxSize)
    throw_error("VARIANT_SIZE_LIMIT", "A variant cannot be larger than {} MiB.", kMaxSize >> 20);
}

std::size_t get_unsigned_width(std::size_t max_value) { return (std::bit_width(max_value | 1) + 7) / 8; }

char* write_unsigned(char* out, std::size_t value, std::size_t width) {
  *out = static_cast<char>(value);
  for (std::size_t i = 1; i < width; ++i) out[i] = static_cast<char>(value >> 8 * i);
  return out + width;
}

char make_header(BasicType type, std::size_t type_bits) {
  return static_cast<char>(type_bits << kBasicTypeBits | static_cast<unsigned>(type));
}

/// Returns the bytes for the count of a container's entries.
std::size_t get_count_width(std::size_t entry_count) { return entry_count > UINT8_MAX ? sizeof(std::uint32_t) : 1; }

/// Only ASCII is compared by the prefix, since it has the same order in UTF-8 and UTF-16.
std::uint64_t compute_sort_prefix(std::string_view name) {
  std::array<unsigned char, sizeof(std::uint64_t)> bytes{};
  for (std::size_t i = 0; i < std::min(name.size(), bytes.size()); ++i) {
    constexpr unsigned char kFirstNonAsciiByte = 0x80;
    bytes[i] = std::min(static_cast<unsigned char>(name[i]), kFirstNonAsciiByte);
    if (bytes[i] == kFirstNonAsciiByte) break;
  }
  return std::byteswap(std::bit_cast<std::uint64_t>(bytes));
}

}  // namespace

void VariantBuilder::grow(std::size_t min_capacity) {
  constexpr std::size_t kMinCapacity = 1024;
  check_size(min_capacity);
  capacity_ = std::bit_ceil(std::max(min_capacity, kMinCapacity));
  Buffer buffer(capacity_);
  std::copy_n(buffer_.as<char>(), size_, buffer.as<char>());
  buffer_ = std::move(buffer);
}

void VariantBuilder::append_boolean(bool value) { append_header(value ? Primitive::True : Primitive::False, 0); }

void VariantBuilder::append_long(std::int64_t value) {
  if (std::in_range<std::int8_t>(value)) return append_primitive(Primitive::Int8, static_cast<std::int8_t>(value));
  if (std::in_range<std::int16_t>(value)) return append_primitive(Primitive::Int16, static_cast<std::int16_t>(value));
  if (std::in_range<std::int32_t>(value)) return append_primitive(Primitive::Int32, static_cast<std::int32_t>(value));
  append_primitive(Primitive::Int64, value);
}

void VariantBuilder::append_decimal(ScaledDecimal decimal) {
  const auto append_as = [&]<class T>(Primitive type, T value) {
    char* content = append_header(type, 1 + sizeof(T));
    *content = static_cast<char>(decimal.scale);
    store(content + 1, value);
  };
  const auto fits = [&](int precision) {
    return decimal.scale <= precision && fits_precision(decimal.value, precision);
  };
  if (fits(kMaxDecimal4Precision)) return append_as(Primitive::Decimal4, static_cast<std::int32_t>(decimal.value));
  if (fits(kMaxNarrowPrecision)) return append_as(Primitive::Decimal8, static_cast<std::int64_t>(decimal.value));
  append_as(Primitive::Decimal16, decimal.value);
}

void VariantBuilder::append_with_length(Primitive type, std::string_view bytes) {
  char* content = append_header(type, sizeof(std::uint32_t) + bytes.size());
  std::ranges::copy(bytes, write_unsigned(content, bytes.size(), sizeof(std::uint32_t)));
}

void VariantBuilder::append_string(std::string_view text) {
  if (text.size() > kMaxShortStringSize) return append_with_length(Primitive::String, text);
  char* header = extend(1 + text.size());
  *header = make_header(BasicType::ShortString, text.size());
  std::ranges::copy(text, header + 1);
}

void VariantBuilder::append_uuid(std::string_view bytes) {
  std::ranges::copy(bytes, append_header(Primitive::Uuid, bytes.size()));
}

void VariantBuilder::append_variant(const VariantView& value) {
  if (!value.is_object() && !value.is_array()) {
    const std::string_view bytes = value.get_value_bytes();
    std::ranges::copy(bytes, extend(bytes.size()));
    return;
  }
  const VariantContainer source(value);
  if (value.is_object()) {
    const Container object = begin_object();
    source.for_each_child([&](std::size_t index, const VariantView& child) {
      begin_field(source.get_key(index));
      append_variant(child);
    });
    return end_object(object);
  }
  const Container array = begin_array();
  source.for_each_child([&](std::size_t, const VariantView& child) {
    begin_element();
    append_variant(child);
  });
  end_array(array);
}

void VariantBuilder::append_from(const Vector& values, std::size_t row) {
  if (values.is_null(row)) return append_null();
  if (is_nested(values.type)) return append_nested(values, row);
  switch (values.type.id()) {
    case TypeId::Boolean: return append_boolean(values.at<std::int8_t>(row) != 0);
    case TypeId::Long: return append_long(values.at<std::int64_t>(row));
    case TypeId::Float: return append_primitive(Primitive::Float, values.at<float>(row));
    case TypeId::Double: return append_double(values.at<double>(row));
    case TypeId::Decimal: return append_decimal({.value = values.get_integer(row), .scale = values.type.scale()});
    case TypeId::Binary: return append_with_length(Primitive::Binary, values.get_string(row));
    case TypeId::Date: return append_date(values.at<std::int32_t>(row));
    case TypeId::Timestamp: return append_timestamp(values.at<std::int64_t>(row));
    case TypeId::TimestampNtz: return append_primitive(Primitive::TimestampNtz, values.at<std::int64_t>(row));
    case TypeId::Variant: return append_variant(VariantView::from_stored(values.get_string(row)));
    case TypeId::String: {
      const std::string_view text = values.get_string(row);
      if (is_ascii(text) || is_valid_utf8(text)) return append_string(text);
      return append_string(to_utf8(to_code_points(text)));
    }
    default: return append_long(static_cast<std::int64_t>(values.get_integer(row)));
  }
}

void VariantBuilder::append_nested(const Vector& values, std::size_t row) {
  const IndexRange range = values.get_child_range(row);
  if (values.type == TypeId::Array) {
    const Container array = begin_array();
    for (std::size_t element = range.offset; element < range.end(); ++element) {
      begin_element();
      append_from(values.child(0), element);
    }
    return end_array(array);
  }
  const Container object = begin_object();
  if (values.type == TypeId::Map) {
    for (std::size_t entry = range.offset; entry < range.end(); ++entry) {
      begin_field(values.child(0).get_string(entry));
      append_from(values.child(1), entry);
    }
  } else {
    for (std::size_t i = 0; i < values.type.fields().size(); ++i) {
      begin_field(values.type.fields()[i].name);
      append_from(values.child(i), range.offset);
    }
  }
  end_object(object);
}

VariantBuilder::Key& VariantBuilder::find_or_add_key(std::string_view name) {
  if (const auto found = keys_by_name_.find(name); found != keys_by_name_.end()) return *found->second;
  Key& key = keys_.emplace_back(Key{.name = std::string(name), .sort_prefix = compute_sort_prefix(name)});
  keys_by_name_.emplace(key.name, &key);
  return key;
}

void VariantBuilder::begin_field(std::string_view name) {
  Key*& key = *next_key_;
  if (!key || key->name != name) key = &find_or_add_key(name);
  next_key_ = &key->next;
  if (key->id == kNoId) {
    key->id = static_cast<std::uint32_t>(dictionary_.size());
    dictionary_.push_back(key);
  }
  fields_.push_back({.key = key, .start = static_cast<std::uint32_t>(size_)});
}

/// Keeps the last field of each key, and removes the values of the others. The fields are sorted before and after.
void VariantBuilder::remove_duplicate_fields(Container object) {
  const std::span fields = std::span(fields_).subspan(object.first_entry);
  std::vector<Field*> retained;
  std::size_t field_count = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (i + 1 < fields.size() && fields[i].key == fields[i + 1].key) continue;
    fields[field_count] = fields[i];
    retained.push_back(&fields[field_count++]);
  }
  std::ranges::sort(retained, {}, &Field::start);
  const std::string_view bytes(buffer_.as<char>(), std::exchange(size_, object.start));
  for (Field* field : retained) {
    const std::string_view value = VariantView(kEmptyMetadata, bytes.substr(field->start)).get_value_bytes();
    field->start = static_cast<std::uint32_t>(size_);
    std::memmove(extend(value.size()), value.data(), value.size());
  }
  fields_.resize(object.first_entry + field_count);
}

char* VariantBuilder::insert_gap(std::size_t start, std::size_t byte_count) {
  const std::size_t moved_size = size_ - start;
  char* gap = extend(byte_count) - moved_size;
  std::memmove(gap + byte_count, gap, moved_size);
  return gap;
}

void VariantBuilder::end_object(Container object) {
  std::span fields = std::span(fields_).subspan(object.first_entry);
  std::sort(fields.begin(), fields.end(), [](const Field& left, const Field& right) {
    if (left.key->sort_prefix != right.key->sort_prefix) return left.key->sort_prefix < right.key->sort_prefix;
    return left.key == right.key ? left.start < right.start : is_variant_key_less(left.key->name, right.key->name);
  });
  if (const auto duplicate = std::ranges::adjacent_find(fields, {}, &Field::key); duplicate != fields.end()) {
    if (!allows_duplicate_keys_) {
      throw_parameterized_error("VARIANT_DUPLICATE_KEY", "An object in a variant cannot have the key '{key}' twice.",
                                {{"key", truncate_for_message(duplicate->key->name)}});
    }
    remove_duplicate_fields(object);
    fields = std::span(fields_).subspan(object.first_entry);
  }
  std::uint32_t max_id = 0;
  for (const Field& field : fields) max_id = std::max(max_id, field.key->id);
  const std::size_t data_size = size_ - object.start;
  const std::size_t count_width = get_count_width(fields.size());
  const std::size_t id_width = get_unsigned_width(max_id);
  const std::size_t offset_width = get_unsigned_width(data_size);
  char* out = insert_gap(object.start, 1 + count_width + fields.size() * (id_width + offset_width) + offset_width);
  *out = make_header(BasicType::Object,
                     (count_width > 1 ? kLargeObjectFlag : 0) | (id_width - 1) << kIdWidthShift | (offset_width - 1));
  out = write_unsigned(out + 1, fields.size(), count_width);
  for (const Field& field : fields) out = write_unsigned(out, field.key->id, id_width);
  for (const Field& field : fields) out = write_unsigned(out, field.start - object.start, offset_width);
  write_unsigned(out, data_size, offset_width);
  fields_.resize(object.first_entry);
}

void VariantBuilder::pad_array(Container array, std::size_t element_count) {
  // Each element takes a header byte and an offset.
  check_size(element_count * (1 + get_unsigned_width(element_count)));
  while (element_starts_.size() - array.first_entry < element_count) {
    begin_element();
    append_null();
  }
}

void VariantBuilder::end_array(Container array) {
  const std::span starts = std::span(element_starts_).subspan(array.first_entry);
  const std::size_t data_size = size_ - array.start;
  const std::size_t count_width = get_count_width(starts.size());
  const std::size_t offset_width = get_unsigned_width(data_size);
  char* out = insert_gap(array.start, 1 + count_width + (starts.size() + 1) * offset_width);
  *out = make_header(BasicType::Array, (count_width > 1 ? kLargeArrayFlag : 0) | (offset_width - 1));
  out = write_unsigned(out + 1, starts.size(), count_width);
  for (const std::uint32_t start : starts) out = write_unsigned(out, start - array.start, offset_width);
  write_unsigned(out, data_size, offset_width);
  element_starts_.resize(array.first_entry);
}

void VariantBuilder::encode_metadata() {
  std::size_t name_bytes = 0;
  for (const Key* key : dictionary_) name_bytes += key->name.size();
  const std::size_t width = get_unsigned_width(std::max(name_bytes, dictionary_.size()));
  const std::size_t size = 1 + (dictionary_.size() + 2) * width + name_bytes;
  check_size(size);
  metadata_.resize(size);
  metadata_[0] = static_cast<char>(kVersion | (width - 1) << kMetadataWidthShift);
  char* out = write_unsigned(metadata_.data() + 1, dictionary_.size(), width);
  std::size_t offset = 0;
  for (const Key* key : dictionary_) {
    out = write_unsigned(out, offset, width);
    offset += key->name.size();
  }
  out = write_unsigned(out, offset, width);
  for (const Key* key : dictionary_) out = std::ranges::copy(key->name, out).out;
  encoded_dictionary_ = dictionary_;
}

std::string_view VariantBuilder::finish() {
  if (dictionary_ != encoded_dictionary_) encode_metadata();
  std::ranges::copy(metadata_, insert_gap(0, metadata_.size()));
  const std::string_view stored(buffer_.as<char>(), size_);
  reset();
  return stored;
}

void VariantBuilder::reset() {
  constexpr std::size_t kMaxCachedKeyCount = 4096;
  size_ = 0;
  fields_.clear();
  element_starts_.clear();
  for (Key* key : dictionary_) key->id = kNoId;
  dictionary_.clear();
  next_key_ = &first_key_;
  if (keys_.size() <= kMaxCachedKeyCount) return;
  keys_by_name_.clear();
  keys_.clear();
  first_key_ = nullptr;
  encode_metadata();
}

bool can_convert_to_variant(const DataType& type, bool allows_objects) {
  if (!is_nested(type)) {
    return is_numeric(type) || is_string_or_binary(type) || is_timestamp(type) || type == TypeId::Date ||
           type == TypeId::Boolean || type == TypeId::Variant;
  }
  if (type != TypeId::Array && !allows_objects) return false;
  if (type == TypeId::Map && type.child(0) != TypeId::String) return false;
  return std::ranges::all_of(
      type.fields(), [&](const StructField& field) { return can_convert_to_variant(field.dataType, allows_objects); });
}

}  // namespace tenon
