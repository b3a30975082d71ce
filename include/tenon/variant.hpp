#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "tenon/encoder.hpp"

namespace tenon {

/// The value of a VARIANT, in Parquet's variant encoding. A Value holds it as a Binary: the metadata, then the value.
class VariantVal {
 public:
  /// Malformed bytes are an error only when they are read.
  VariantVal(std::string_view value, std::string_view metadata);
  /// Like the SQL function parse_json.
  static VariantVal parseJson(std::string_view json);

  std::string_view getValue() const;
  std::string_view getMetadata() const;
  std::string toJson(std::string_view timeZone = "UTC") const;

  /// Compares the bytes.
  friend bool operator==(const VariantVal&, const VariantVal&) = default;

 private:
  friend struct Encoder<VariantVal>;

  explicit VariantVal(Binary stored) : stored_(std::move(stored)) {}

  Binary stored_;
};

template <>
struct Encoder<VariantVal> {
  static constexpr bool nullable = true;
  static DataType type() { return TypeId::Variant; }
  static Value encode(const VariantVal& value) { return value.stored_; }
  static VariantVal decode(const Value& value) { return VariantVal(value.as<Binary>()); }
};

template <>
inline VariantVal Row::getAs<VariantVal>(std::size_t index) const {
  return Encoder<VariantVal>::decode((*this)[index]);
}

}  // namespace tenon
