#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// The constants of Parquet's variant binary encoding, version 1. A VARIANT is stored as one string: the metadata, which
// is a dictionary of field names, and then the value.
namespace tenon::variant_encoding {

/// The low bits of a value's header byte.
enum class BasicType : std::uint8_t { Primitive, ShortString, Object, Array };
inline constexpr int kBasicTypeBits = 2;

/// The high bits of the header byte of a primitive. Spark does not know the types 17 to 19.
enum class Primitive : std::uint8_t {
  Null,
  True,
  False,
  Int8,
  Int16,
  Int32,
  Int64,
  Double,
  Decimal4,
  Decimal8,
  Decimal16,
  Date,
  Timestamp,
  TimestampNtz,
  Float,
  Binary,
  String,
  Uuid = 20,
};

inline constexpr std::size_t kMaxShortStringSize = 63;
inline constexpr std::size_t kUuidSize = 16;
inline constexpr int kMaxDecimal4Precision = 9;

// A header holds the byte width of ids and of offsets, less one, in two bits. Its large flag gives the count of fields
// or elements four bytes instead of one.
inline constexpr unsigned kWidthMask = 3;
inline constexpr int kIdWidthShift = 2;
inline constexpr unsigned kLargeObjectFlag = 1 << 4;
inline constexpr unsigned kLargeArrayFlag = 1 << 2;

inline constexpr unsigned kVersion = 1;
inline constexpr unsigned kVersionMask = 15;
inline constexpr int kMetadataWidthShift = 6;
inline constexpr std::string_view kEmptyMetadata{"\1\0\0", 3};
inline constexpr std::string_view kEmptyObject{"\2\0\0", 3};
inline constexpr std::string_view kEmptyArray{"\3\0\0", 3};

/// Spark applies this limit to the metadata and to the value separately.
inline constexpr std::size_t kMaxSize = std::size_t{128} << 20;

}  // namespace tenon::variant_encoding
