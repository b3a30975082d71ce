#include "functions/sketches/item_codec.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "common/utf16.hpp"
#include "functions/scalar/hashes.hpp"
#include "functions/sketches/sketch_hashes.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

constexpr int kMaxIntPrecision = 9;
constexpr std::uint8_t kByteTag = 2;
constexpr std::uint8_t kShortTag = 3;
constexpr std::uint8_t kFloatTag = 6;
constexpr std::uint8_t kIntTag = 9;

/// `bytes` is a little-endian signed integer.
int128 load_integer(std::string_view bytes) {
  switch (bytes.size()) {
    case sizeof(std::int8_t): return load<std::int8_t>(bytes.data());
    case sizeof(std::int16_t): return load<std::int16_t>(bytes.data());
    case sizeof(std::int32_t): return load<std::int32_t>(bytes.data());
    case sizeof(std::int64_t): return load<std::int64_t>(bytes.data());
    default: return load<int128>(bytes.data());
  }
}

/// Java hashes the UTF-16 code units.
std::uint32_t hash_java_string(std::string_view text) {
  constexpr std::uint32_t kFactor = 31;
  std::uint32_t hash = 0;
  std::size_t index = 0;
  for (; index < text.size() && (text[index] & 0x80) == 0; ++index) hash = kFactor * hash + text[index];
  if (index == text.size()) return hash;
  for (const char16_t unit : to_utf16(text.substr(index))) hash = kFactor * hash + unit;
  return hash;
}

void append_sized_bytes(std::string& bytes, std::string_view value) {
  append_little_endian(bytes, static_cast<std::uint32_t>(value.size()));
  bytes.append(value);
}

}  // namespace

bool ItemCodec::supports_type(const DataType& type) {
  return is_numeric(type) || is_datetime(type) || type == TypeId::Boolean || type == TypeId::String ||
         type == TypeId::Time;
}

ItemCodec::ItemCodec(DataType type) : type_(std::move(type)) {
  if (type_ == TypeId::String) {
    format_ = Format::String;
    return;
  }
  const bool is_small_decimal = type_ == TypeId::Decimal && type_.precision() <= kMaxIntPrecision;
  const std::size_t byte_width = is_small_decimal ? sizeof(std::int32_t) : get_byte_width(type_);
  if (type_ == TypeId::Boolean) {
    format_ = Format::Bit;
  } else if (byte_width > sizeof(std::int64_t)) {
    format_ = Format::BigInteger;
  } else if (byte_width < sizeof(std::int64_t)) {
    format_ = Format::TaggedNumber;
    tagged_size_ = byte_width;
    tag_ = kIntTag;
    if (type_ == TypeId::Byte) tag_ = kByteTag;
    if (type_ == TypeId::Short) tag_ = kShortTag;
    if (type_ == TypeId::Float) tag_ = kFloatTag;
  }
}

Vector ItemCodec::to_items(const Vector& values) {
  if (values.type == TypeId::String) return values.reinterpret_type(BinaryType);
  const Vector flat = flatten(values);
  Vector items = Vector::allocate(BinaryType, flat.size);
  items.validity = flat.validity;
  items.string_owner = flat.values.owner();
  visit_number(flat.type, [&]<class T>(T) {
    static constexpr T kCanonicalNan = std::numeric_limits<T>::quiet_NaN();
    for (std::size_t row = 0; row < flat.size; ++row) {
      const T* value = flat.data<T>() + row;
      if constexpr (std::is_floating_point_v<T>) value = std::isnan(*value) ? &kCanonicalNan : value;
      items.data<StringView>()[row] = StringView(view_as_bytes(std::span(value, 1)));
    }
  });
  return items;
}

void ItemCodec::append_value(std::string_view item, VectorBuilder& out) const {
  if (format_ == Format::String) return out.append_string(item);
  visit_number(type_, [&]<class T>(T) { out.append(load<T>(item.data())); });
}

std::uint32_t ItemCodec::hash_item(std::string_view item) const {
  constexpr std::uint32_t kTrueHash = 1231;
  constexpr std::uint32_t kFalseHash = 1237;
  std::uint64_t hash = 0;
  if (format_ == Format::String) {
    hash = hash_java_string(item);
  } else if (format_ == Format::Bit) {
    hash = item[0] != 0 ? kTrueHash : kFalseHash;
  } else {
    hash = static_cast<std::uint64_t>(load_integer(item));
    if (item.size() >= sizeof(std::int64_t)) hash ^= hash >> 32;
  }
  return static_cast<std::uint32_t>(mix_murmur3(static_cast<std::int32_t>(hash)));
}

void ItemCodec::write_items(std::span<const StringView> items, std::string& bytes) const {
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::string_view item = items[i].view();
    switch (format_) {
      case Format::Bit:
        if (i % 8 == 0) bytes.push_back(0);
        bytes.back() = static_cast<char>(bytes.back() | item[0] << (i % 8));
        break;
      case Format::TaggedNumber:
        append_little_endian(bytes, tag_);
        bytes.append(item.substr(0, tagged_size_));
        break;
      case Format::Word: bytes.append(item); break;
      case Format::String: append_sized_bytes(bytes, item); break;
      case Format::BigInteger: append_sized_bytes(bytes, to_minimal_big_endian(load_integer(item))); break;
    }
  }
}

int128 ItemCodec::read_integer(SketchReader& reader) const {
  if (format_ == Format::TaggedNumber) {
    reader.check(reader.read<std::uint8_t>() == tag_, "an item has another type");
    return load_integer(reader.read_bytes(tagged_size_));
  }
  const std::string_view bytes = reader.read_bytes(reader.read<std::uint32_t>());
  reader.check(!bytes.empty() && bytes.size() <= sizeof(int128), "a decimal has an invalid size");
  int128 value = load<std::int8_t>(bytes.data());
  for (const char byte : bytes.substr(1)) value = value << 8 | static_cast<std::uint8_t>(byte);
  return value;
}

void ItemCodec::read_items(SketchReader& reader, std::size_t item_count,
                           absl::FunctionRef<void(std::size_t, std::string_view)> consume) const {
  const std::string_view bits = reader.read_bytes(format_ == Format::Bit ? (item_count + 7) / 8 : 0);
  for (std::size_t i = 0; i < item_count; ++i) {
    if (format_ == Format::String) {
      consume(i, reader.read_bytes(reader.read<std::uint32_t>()));
    } else if (format_ == Format::Word) {
      consume(i, reader.read_bytes(sizeof(std::int64_t)));
    } else {
      const std::array<int128, 1> value{format_ == Format::Bit ? bits[i / 8] >> (i % 8) & 1 : read_integer(reader)};
      consume(i, view_as_bytes(value).substr(0, get_byte_width(type_)));
    }
  }
}

}  // namespace tenon
