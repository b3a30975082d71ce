#include "formats/parquet/plain_decoder.hpp"

#include <parquet/schema.h>

#include <bit>

#include "common/calendar.hpp"
#include "formats/parquet/rle.hpp"

namespace tenon {
namespace {

/// Nanoseconds, then a Julian day. The sum wraps around, as it does in Spark's writer and reader.
std::uint64_t convert_int96_to_micros(const char* bytes) {
  constexpr std::int64_t kJulianDayOf1970 = 2'440'588;
  return static_cast<std::uint64_t>(load<std::int32_t>(bytes + 8) - kJulianDayOf1970) * kMicrosPerDay +
         static_cast<std::uint64_t>(load<std::int64_t>(bytes) / 1000);
}

/// Reads 16 bytes, of which the first `width` are the value.
int128 load_big_endian(const char* bytes, std::size_t width) {
  const uint128 high = std::byteswap(load<std::uint64_t>(bytes));
  return static_cast<int128>(high << 64 | std::byteswap(load<std::uint64_t>(bytes + 8))) >>
         8 * (sizeof(int128) - width);
}

std::size_t get_value_width(const parquet::ColumnDescriptor& column) {
  switch (column.physical_type()) {
    case parquet::Type::BYTE_ARRAY: return 0;
    case parquet::Type::FIXED_LEN_BYTE_ARRAY: return static_cast<std::size_t>(column.type_length());
    default: return static_cast<std::size_t>(parquet::GetTypeByteSize(column.physical_type()));
  }
}

}  // namespace

bool has_plain_values(const parquet::ColumnDescriptor& column, const DataType& type) {
  const parquet::LogicalType& logical = *column.logical_type();
  switch (column.physical_type()) {
    case parquet::Type::BOOLEAN: return type == TypeId::Boolean;
    case parquet::Type::INT32:
      if (logical.is_int() && logical.sort_order() == parquet::SortOrder::UNSIGNED) return false;
      return (is_integral(type) && type != TypeId::Long) || type == TypeId::Date || type == TypeId::Decimal;
    case parquet::Type::INT64:
      if (logical.is_timestamp())
        return static_cast<const parquet::TimestampLogicalType&>(logical).time_unit() ==
               parquet::LogicalType::TimeUnit::MICROS;
      return type == TypeId::Long || (type == TypeId::Decimal && get_byte_width(type) == 8);
    case parquet::Type::INT96:
    case parquet::Type::FLOAT:
    case parquet::Type::DOUBLE: return true;
    case parquet::Type::BYTE_ARRAY: return is_string_or_binary(type);
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return type == TypeId::Decimal && column.type_length() > 0 && get_value_width(column) <= sizeof(int128);
    default: return false;
  }
}

PlainDecoder::PlainDecoder(const parquet::ColumnDescriptor& column, DataType type)
    : type_(std::move(type)), physical_type_(column.physical_type()), encoded_width_(get_value_width(column)) {}

template <class GetPosition>
Vector PlainDecoder::decode_strings(std::size_t value_count, GetPosition get_position) {
  Vector result = Vector::allocate(type_, value_count);
  StringView* __restrict strings = result.data<StringView>();
  std::string_view remaining = input_.bytes;
  std::size_t max_length = 0;
  for (std::size_t i = 0, position = 0; i < value_count; ++i, ++position) {
    for (const std::size_t next = get_position(i); position < next; ++position) consume_length_prefixed(remaining);
    const std::string_view text = consume_length_prefixed(remaining);
    strings[i] = StringView::from_padded(text.data(), text.size());
    max_length = std::max(max_length, text.size());
  }
  input_.bytes = remaining;
  if (max_length > StringView::kInlineSize) result.string_owner = input_.buffer.owner();
  return result;
}

Vector PlainDecoder::decode(std::size_t value_count) {
  if (encoded_width_ == 0) return decode_strings(value_count, [](std::size_t i) { return i; });
  return convert_fixed_values(consume_bytes(input_.bytes, value_count * encoded_width_).data(), value_count,
                              input_.buffer.owner());
}

Vector PlainDecoder::decode_at(RowIndices positions) {
  if (encoded_width_ == 0) return decode_strings(positions.size(), [&](std::size_t i) { return positions[i]; });
  const std::size_t width = encoded_width_;
  const char* const bytes = consume_bytes(input_.bytes, (positions.back() + std::size_t{1}) * width).data();
  const Buffer gathered(positions.size() * width);
  // Each copy may overrun its value, into the next one or the padding.
  visit_width(std::bit_ceil(width), [&, output = gathered.as<char>()]<class T>(T) {
    for (std::size_t i = 0; i < positions.size(); ++i) store(output + i * width, load<T>(bytes + positions[i] * width));
  });
  return convert_fixed_values(gathered.as<char>(), positions.size(), gathered.owner());
}

void PlainDecoder::skip(std::size_t value_count) {
  std::string_view remaining = input_.bytes;
  consume_bytes(remaining, value_count * encoded_width_);
  for (std::size_t i = 0; encoded_width_ == 0 && i < value_count; ++i) consume_length_prefixed(remaining);
  input_.bytes = remaining;
}

Vector PlainDecoder::convert_fixed_values(const char* bytes, std::size_t value_count, BufferOwner owner) const {
  const std::size_t width = encoded_width_;
  const bool is_big_endian = physical_type_ == parquet::Type::FIXED_LEN_BYTE_ARRAY;
  const bool has_same_layout = !is_big_endian && width == get_byte_width(type_);
  if (has_same_layout && reinterpret_cast<std::uintptr_t>(bytes) % width == 0)
    return {.type = type_, .size = value_count, .values = Buffer(owner, bytes)};

  Vector result = Vector::allocate(type_, value_count);
  const auto convert_all = [&]<class T>(T, auto convert) {
    T* __restrict output = result.data<T>();
    for (std::size_t i = 0; i < value_count; ++i) output[i] = static_cast<T>(convert(i));
  };
  if (has_same_layout) {
    std::copy_n(bytes, value_count * width, result.data<char>());
  } else if (is_big_endian) {
    visit_decimal(type_, [&](auto zero) {
      convert_all(zero, [=](std::size_t i) { return load_big_endian(bytes + i * width, width); });
    });
  } else if (physical_type_ == parquet::Type::INT96) {
    convert_all(std::uint64_t{}, [=](std::size_t i) { return convert_int96_to_micros(bytes + i * width); });
  } else {
    visit_integer(type_, [&](auto zero) {
      convert_all(zero, [=](std::size_t i) { return load<std::int32_t>(bytes + i * sizeof(std::int32_t)); });
    });
  }
  return result;
}

}  // namespace tenon
