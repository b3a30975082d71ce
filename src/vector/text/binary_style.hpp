#pragma once

#include "common/settings.hpp"
#include "vector/vector.hpp"

namespace tenon {

/// The values of spark.sql.binaryOutputStyle, which apply to show() and to CSV output.
enum class BinaryStyle : std::uint8_t {
  /// [54 65]
  HexDiscrete,
  /// 5465
  Hex,
  /// VGU
  Base64,
  /// [84, 101]
  Basic,
  /// Te
  Utf8,
};

BinaryStyle get_binary_style(const Settings& settings);
void append_binary(std::string& out, std::string_view bytes, BinaryStyle style);
/// Returns `values` with each BINARY value, at any depth, replaced by its text.
Vector format_binary_values(const Vector& values, BinaryStyle style);

}  // namespace tenon
