#pragma once

#include <array>
#include <optional>

#include "types/types.hpp"

// Arithmetic on unscaled decimal values. Rounding is half up, and a result of over 38 digits is nullopt.
namespace tenon {

inline constexpr auto kPowersOfTen = [] {
  std::array<int128, DataType::kMaxPrecision + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

inline bool fits_precision(int128 value, int precision) {
  return value < kPowersOfTen[precision] && value > -kPowersOfTen[precision];
}

int count_digits(int128 value);
int128 divide_rounding(int128 dividend, int128 divisor);
std::optional<int128> rescale(int128 value, int from_scale, int to_scale);
double decimal_to_double(int128 value, int scale);

struct ScaledDecimal {
  int128 value;
  int scale;
};

std::optional<int128> add_decimals(ScaledDecimal left, ScaledDecimal right, int result_scale);
std::optional<int128> multiply_decimals(ScaledDecimal left, ScaledDecimal right, int result_scale);
/// These three require a nonzero `right`.
std::optional<int128> divide_decimals(ScaledDecimal left, ScaledDecimal right, int result_scale);
std::optional<int128> divide_decimals_integral(ScaledDecimal left, ScaledDecimal right);
std::optional<int128> compute_decimal_remainder(ScaledDecimal left, ScaledDecimal right, int result_scale);

}  // namespace tenon
