#include "vector/variant/variant_view.hpp"

#include <algorithm>
#include <array>
#include <ranges>

namespace tenon {
namespace {

using namespace variant_encoding;

constexpr std::size_t kLengthWidth = sizeof(std::uint32_t);
/// UTF-8 and UTF-16 order the characters differently that start with this byte or a greater one.
constexpr unsigned char kFirstReorderedByte = 0xEE;

struct PrimitiveLayout {
  VariantKind kind = VariantKind::Null;
  /// With the header byte. For a string or a binary value, the bytes before its content. Zero for an unknown type.
  std::uint8_t size = 0;
};

/// Indexed by the high bits of the header byte.
constexpr auto kPrimitiveLayouts = [] {
  std::array<PrimitiveLayout, 1 << (8 - kBasicTypeBits)> layouts{};
  const auto define = [&](Primitive type, VariantKind kind, std::size_t content_size) {
    layouts[static_cast<std::size_t>(type)] = {.kind = kind, .size = static_cast<std::uint8_t>(1 + content_size)};
  };
  define(Primitive::Null, VariantKind::Null, 0);
  define(Primitive::True, VariantKind::Boolean, 0);
  define(Primitive::False, VariantKind::Boolean, 0);
  define(Primitive::Int8, VariantKind::Long, sizeof(std::int8_t));
  define(Primitive::Int16, VariantKind::Long, sizeof(std::int16_t));
  define(Primitive::Int32, VariantKind::Long, sizeof(std::int32_t));
  define(Primitive::Int64, VariantKind::Long, sizeof(std::int64_t));
  define(Primitive::Float, VariantKind::Float, sizeof(float));
  define(Primitive::Double, VariantKind::Double, sizeof(double));
  define(Primitive::Decimal4, VariantKind::Decimal, 1 + sizeof(std::int32_t));
  define(Primitive::Decimal8, VariantKind::Decimal, 1 + sizeof(std::int64_t));
  define(Primitive::Decimal16, VariantKind::Decimal, 1 + sizeof(int128));
  define(Primitive::Date, VariantKind::Date, sizeof(std::int32_t));
  define(Primitive::Timestamp, VariantKind::Timestamp, sizeof(std::int64_t));
  define(Primitive::TimestampNtz, VariantKind::TimestampNtz, sizeof(std::int64_t));
  define(Primitive::Binary, VariantKind::Binary, kLengthWidth);
  define(Primitive::String, VariantKind::String, kLengthWidth);
  define(Primitive::Uuid, VariantKind::Uuid, kUuidSize);
  return layouts;
}();

const PrimitiveLayout& get_layout(unsigned type_bits) {
  const PrimitiveLayout& layout = kPrimitiveLayouts[type_bits];
  if (layout.size == 0)
    throw_error("UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT", "A variant has a value of the unknown primitive type {}.",
                type_bits);
  return layout;
}

std::size_t read_unsigned(const char* bytes, std::size_t width) {
  if (width == 1) [[likely]]
    return load<std::uint8_t>(bytes);
  if (width == kLengthWidth) return load<std::uint32_t>(bytes);
  return load<std::uint16_t>(bytes) | (width == 2 ? 0 : std::size_t{load<std::uint8_t>(bytes + 2)} << 16);
}

std::string_view get_prefix(std::string_view bytes, std::size_t size) {
  if (size > bytes.size()) throw_malformed_variant("a value is truncated");
  return {bytes.data(), size};
}

std::size_t get_metadata_width(std::string_view metadata) {
  return (static_cast<unsigned char>(metadata[0]) >> kMetadataWidthShift) + 1;
}

void check_value(const VariantView& value) {
  if (value.get_kind() == VariantKind::Decimal) value.get_decimal();
  if (!value.is_object() && !value.is_array()) return void(value.get_value_bytes());
  const VariantContainer container(value);
  container.for_each_child([&](std::size_t index, const VariantView& child) {
    if (value.is_object()) container.get_key(index);
    check_value(child);
  });
}

}  // namespace

void throw_malformed_variant(std::string_view reason) {
  throw_error("MALFORMED_VARIANT", "A variant is malformed: {}.", reason);
}

bool is_variant_key_less(std::string_view left, std::string_view right) {
  const auto [left_end, right_end] = std::ranges::mismatch(left, right);
  if (left_end == left.end() || right_end == right.end()) return right_end != right.end();
  // The surrogates, which encode the characters of four bytes, precede U+E000.
  const auto get_rank = [](unsigned char byte) {
    constexpr unsigned kFirstFourByteLead = 0xF0;
    constexpr unsigned kByteValueCount = 256;
    return byte >= kFirstReorderedByte && byte < kFirstFourByteLead ? byte + kByteValueCount : byte;
  };
  return get_rank(static_cast<unsigned char>(*left_end)) < get_rank(static_cast<unsigned char>(*right_end));
}

std::optional<std::size_t> find_variant_metadata_size(std::string_view bytes) {
  if (bytes.empty()) return std::nullopt;
  const std::size_t width = get_metadata_width(bytes);
  if (bytes.size() < 1 + width) return std::nullopt;
  const std::size_t keys_start = 1 + (read_unsigned(bytes.data() + 1, width) + 2) * width;
  if (bytes.size() < keys_start) return std::nullopt;
  const std::size_t size = keys_start + read_unsigned(bytes.data() + keys_start - width, width);
  return size <= bytes.size() ? std::optional(size) : std::nullopt;
}

VariantView::VariantView(std::string_view metadata, std::string_view value) : metadata_(metadata), value_(value) {
  if (metadata.empty() || (metadata[0] & kVersionMask) != kVersion)
    throw_malformed_variant("its metadata is not of version 1");
  if (value.empty()) throw_malformed_variant("its value is empty");
}

VariantView VariantView::from_stored(std::string_view stored) {
  const std::size_t metadata_size = find_variant_metadata_size(stored).value_or(0);
  return {stored.substr(0, metadata_size), stored.substr(metadata_size)};
}

VariantKind VariantView::get_kind() const {
  switch (get_basic_type()) {
    case BasicType::Primitive: return get_layout(get_type_bits()).kind;
    case BasicType::ShortString: return VariantKind::String;
    case BasicType::Object: return VariantKind::Object;
    default: return VariantKind::Array;
  }
}

std::string_view VariantView::get_value_bytes() const {
  if (get_basic_type() == BasicType::ShortString) return get_prefix(value_, 1 + get_type_bits());
  if (get_basic_type() != BasicType::Primitive) {
    const std::string_view data = VariantContainer(*this).data_;
    return {value_.data(), data.data() + data.size()};
  }
  const std::string_view fixed = get_prefix(value_, get_layout(get_type_bits()).size);
  if (get_primitive() != Primitive::String && get_primitive() != Primitive::Binary) return fixed;
  return get_prefix(value_, fixed.size() + read_unsigned(fixed.data() + 1, kLengthWidth));
}

std::int64_t VariantView::get_integer() const {
  const std::string_view content = get_value_bytes().substr(1);
  switch (content.size()) {
    case sizeof(std::int8_t): return load<std::int8_t>(content.data());
    case sizeof(std::int16_t): return load<std::int16_t>(content.data());
    case sizeof(std::int32_t): return load<std::int32_t>(content.data());
    default: return load<std::int64_t>(content.data());
  }
}

ScaledDecimal VariantView::get_decimal() const {
  const char* content = get_value_bytes().data() + 1;
  const auto decode = [&]<class T>(T, int max_precision) {
    const ScaledDecimal decimal{.value = load<T>(content + 1), .scale = load<std::uint8_t>(content)};
    if (decimal.scale > max_precision || !fits_precision(decimal.value, max_precision))
      throw_malformed_variant("a decimal has too many digits for its type");
    return decimal;
  };
  switch (get_primitive()) {
    case Primitive::Decimal4: return decode(std::int32_t{}, kMaxDecimal4Precision);
    case Primitive::Decimal8: return decode(std::int64_t{}, kMaxNarrowPrecision);
    default: return decode(int128{}, DataType::kMaxPrecision);
  }
}

ScaledDecimal VariantView::get_normalized_decimal() const {
  ScaledDecimal decimal = get_decimal();
  for (; decimal.scale > 0 && decimal.value % 10 == 0; --decimal.scale) decimal.value /= 10;
  return decimal;
}

std::string_view VariantView::get_bytes() const {
  const bool has_length = get_basic_type() == BasicType::Primitive && get_primitive() != Primitive::Uuid;
  return get_value_bytes().substr(has_length ? 1 + kLengthWidth : 1);
}

VariantContainer::VariantContainer(const VariantView& value) : metadata_(value.metadata_) {
  const std::string_view bytes = value.value_;
  const unsigned flags = value.get_type_bits();
  const std::size_t size_width = (flags & (value.is_object() ? kLargeObjectFlag : kLargeArrayFlag)) ? kLengthWidth : 1;
  size_ = read_unsigned(get_prefix(bytes, 1 + size_width).data() + 1, size_width);
  id_width_ = value.is_object() ? ((flags >> kIdWidthShift) & kWidthMask) + 1 : 0;
  offset_width_ = (flags & kWidthMask) + 1;
  const std::string_view header = get_prefix(bytes, 1 + size_width + size_ * id_width_ + (size_ + 1) * offset_width_);
  ids_ = header.data() + 1 + size_width;
  offsets_ = ids_ + size_ * id_width_;
  data_ = get_prefix(bytes.substr(header.size()), read_unsigned(offsets_ + size_ * offset_width_, offset_width_));
  if (!value.is_object()) return;

  // Truncated metadata has no keys.
  key_offset_width_ = get_metadata_width(metadata_);
  if (metadata_.size() < 1 + key_offset_width_) return;
  const std::size_t key_count = read_unsigned(metadata_.data() + 1, key_offset_width_);
  const std::size_t keys_start = 1 + (key_count + 2) * key_offset_width_;
  if (metadata_.size() < keys_start) return;
  key_count_ = key_count;
  key_offsets_ = metadata_.data() + 1 + key_offset_width_;
  key_bytes_ = metadata_.substr(keys_start);
}

VariantView VariantContainer::get_child(std::size_t index) const {
  const std::size_t offset = read_unsigned(offsets_ + index * offset_width_, offset_width_);
  if (offset >= data_.size()) throw_malformed_variant("an offset is outside of its object or array");
  VariantView child;
  child.metadata_ = metadata_;
  child.value_ = {data_.data() + offset, data_.size() - offset};
  return child;
}

std::string_view VariantContainer::get_key(std::size_t index) const {
  const std::size_t id = read_unsigned(ids_ + index * id_width_, id_width_);
  if (id >= key_count_) throw_malformed_variant("a field id is not in its metadata");
  const std::size_t begin = read_unsigned(key_offsets_ + id * key_offset_width_, key_offset_width_);
  const std::size_t end = read_unsigned(key_offsets_ + (id + 1) * key_offset_width_, key_offset_width_);
  if (begin > end || end > key_bytes_.size()) throw_malformed_variant("a field name is outside of its metadata");
  return {key_bytes_.data() + begin, end - begin};
}

VariantView VariantContainer::find_field(std::string_view key) const {
  constexpr std::size_t kMinBinarySearchSize = 32;
  auto candidates = std::views::iota(0UZ, size_);
  // Other writers sort the fields by their UTF-8 bytes, as the specification says.
  if (size_ >= kMinBinarySearchSize &&
      std::ranges::all_of(key, [](char c) { return static_cast<unsigned char>(c) < kFirstReorderedByte; })) {
    const auto found = std::ranges::lower_bound(candidates, key, {}, [&](std::size_t index) { return get_key(index); });
    const auto index = static_cast<std::size_t>(found - candidates.begin());
    candidates = std::views::iota(index, std::min(index + 1, size_));
  }
  for (const std::size_t index : candidates) {
    const std::string_view name = get_key(index);
    if (name.size() == key.size() && (key.empty() || name[0] == key[0]) && name == key) return get_child(index);
  }
  return {};
}

bool is_well_formed_variant(std::string_view stored) {
  try {
    check_value(VariantView::from_stored(stored));
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace tenon
