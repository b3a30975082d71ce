#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "tenon/types.hpp"

// The properties of each TypeId. No code depends on the order of the enumerators, so a new type is one more row.
namespace tenon {

/// The in-memory representation of a type. A boolean is Int8, and a decimal of up to 18 digits is Int64.
enum class PhysicalType : std::uint8_t { Int8, Int16, Int32, Int64, Int128, Float, Double, String, List, Struct };

/// Returns the bytes per value, which is zero for a struct.
constexpr std::uint8_t get_physical_width(PhysicalType type) {
  switch (type) {
    case PhysicalType::Int8: return 1;
    case PhysicalType::Int16: return 2;
    case PhysicalType::Int32:
    case PhysicalType::Float: return 4;
    case PhysicalType::Int64:
    case PhysicalType::Double:
    case PhysicalType::List: return 8;
    case PhysicalType::Int128:
    case PhysicalType::String: return 16;
    case PhysicalType::Struct: break;
  }
  return 0;
}

struct TypeInfo {
  enum Flag : std::uint16_t {
    /// Values can be sorted, provided that those of the child types can.
    Orderable = 1 << 0,
    Numeric = 1 << 1,
    Integral = 1 << 2,
    Floating = 1 << 3,
    StringOrBinary = 1 << 4,
    Datetime = 1 << 5,
    Timestamp = 1 << 6,
    Interval = 1 << 7,
    AnsiInterval = 1 << 8,
    Nested = 1 << 9,
  };

  constexpr bool has_flag(Flag flag) const { return (flags & flag) != 0; }

  TypeId id;
  /// The name in simpleString(), without parameters.
  std::string_view simple_name;
  /// The name in treeString(). Empty if that uses simpleString().
  std::string_view tree_name;
  PhysicalType physical_type;
  std::uint16_t flags;
  /// Of two numeric types other than DECIMAL, the one with the higher precedence is the wider. Zero for other types.
  std::uint8_t numeric_precedence = 0;
  /// For an integral type, the precision of the DECIMAL that Spark widens it to.
  std::uint8_t decimal_precision = 0;
  std::uint8_t byte_width = get_physical_width(physical_type);
};

/// Indexed by TypeId. type_info.cpp asserts that it is complete.
inline constexpr auto kTypeInfos = [] {
  using enum PhysicalType;
  using Flag = TypeInfo::Flag;
  constexpr std::uint16_t kOrderable = Flag::Orderable;
  constexpr std::uint16_t kNumeric = kOrderable | Flag::Numeric;
  constexpr std::uint16_t kIntegral = kNumeric | Flag::Integral;
  constexpr std::uint16_t kFloating = kNumeric | Flag::Floating;
  constexpr std::uint16_t kStringOrBinary = kOrderable | Flag::StringOrBinary;
  constexpr std::uint16_t kDatetime = kOrderable | Flag::Datetime;
  constexpr std::uint16_t kTimestamp = kDatetime | Flag::Timestamp;
  constexpr std::uint16_t kAnsiInterval = kOrderable | Flag::Interval | Flag::AnsiInterval;
  // clang-format off
  return std::to_array<TypeInfo>({
      // id                       simple_name      tree_name        physical flags        precedence, decimal_precision
      {TypeId::Null,              "void",          "void",          Int8,    kOrderable},
      {TypeId::Boolean,           "boolean",       "boolean",       Int8,    kOrderable},
      {TypeId::Byte,              "tinyint",       "byte",          Int8,    kIntegral,   1, 3},
      {TypeId::Short,             "smallint",      "short",         Int16,   kIntegral,   2, 5},
      {TypeId::Integer,           "int",           "integer",       Int32,   kIntegral,   3, 10},
      {TypeId::Long,              "bigint",        "long",          Int64,   kIntegral,   4, 20},
      {TypeId::Float,             "float",         "float",         Float,   kFloating,   5},
      {TypeId::Double,            "double",        "double",        Double,  kFloating,   6},
      {TypeId::Decimal,           "decimal",       "",              Int128,  kNumeric},
      {TypeId::String,            "string",        "",              String,  kStringOrBinary},
      {TypeId::Binary,            "binary",        "binary",        String,  kStringOrBinary},
      {TypeId::Date,              "date",          "date",          Int32,   kDatetime},
      {TypeId::Timestamp,         "timestamp",     "timestamp",     Int64,   kTimestamp},
      {TypeId::TimestampNtz,      "timestamp_ntz", "timestamp_ntz", Int64,   kTimestamp},
      {TypeId::YearMonthInterval, "interval",      "",              Int32,   kAnsiInterval},
      {TypeId::DayTimeInterval,   "interval",      "",              Int64,   kAnsiInterval},
      {TypeId::CalendarInterval,  "interval",      "interval",      Int128,  Flag::Interval},
      {TypeId::Array,             "array",         "array",         List,    kOrderable | Flag::Nested},
      {TypeId::Struct,            "struct",        "struct",        Struct,  kOrderable | Flag::Nested},
      {TypeId::Map,               "map",           "map",           List,    Flag::Nested},
      // Nanoseconds since midnight.
      {TypeId::Time,              "time",          "",              Int64,   kOrderable},
      // The metadata and then the value, in Parquet's variant encoding.
      {TypeId::Variant,           "variant",       "variant",       String,  0},
  });
  // clang-format on
}();

constexpr const TypeInfo& get_type_info(const DataType& type) {
  return kTypeInfos[static_cast<std::size_t>(type.id())];
}

constexpr bool is_numeric(const DataType& type) { return get_type_info(type).has_flag(TypeInfo::Numeric); }
constexpr bool is_integral(const DataType& type) { return get_type_info(type).has_flag(TypeInfo::Integral); }
constexpr bool is_floating(const DataType& type) { return get_type_info(type).has_flag(TypeInfo::Floating); }
constexpr bool is_string_or_binary(const DataType& type) {
  return get_type_info(type).has_flag(TypeInfo::StringOrBinary);
}
constexpr bool is_datetime(const DataType& type) { return get_type_info(type).has_flag(TypeInfo::Datetime); }
constexpr bool is_timestamp(const DataType& type) { return get_type_info(type).has_flag(TypeInfo::Timestamp); }
constexpr bool is_interval(const DataType& type) { return get_type_info(type).has_flag(TypeInfo::Interval); }
constexpr bool is_ansi_interval(const DataType& type) { return get_type_info(type).has_flag(TypeInfo::AnsiInterval); }
constexpr bool is_nested(const DataType& type) { return get_type_info(type).has_flag(TypeInfo::Nested); }

/// Returns whether `left` has a higher numeric_precedence than `right`.
constexpr bool is_wider_number(const DataType& left, const DataType& right) {
  return get_type_info(left).numeric_precedence > get_type_info(right).numeric_precedence;
}

inline constexpr int kMaxNarrowPrecision = 18;

constexpr bool is_narrow_decimal(const DataType& type) {
  return type.id() == TypeId::Decimal && type.precision() <= kMaxNarrowPrecision;
}

constexpr PhysicalType get_physical_type(const DataType& type) {
  return is_narrow_decimal(type) ? PhysicalType::Int64 : get_type_info(type).physical_type;
}

/// Returns whether values of `type` are StringViews. Unlike is_string_or_binary, that includes VARIANT.
constexpr bool is_stored_as_string(const DataType& type) {
  return get_type_info(type).physical_type == PhysicalType::String;
}

/// Returns the bytes per value, which is zero for a struct.
constexpr std::size_t get_byte_width(const DataType& type) {
  return is_narrow_decimal(type) ? sizeof(std::int64_t) : get_type_info(type).byte_width;
}

}  // namespace tenon
