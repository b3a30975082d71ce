#include "types/decimal.hpp"

#include <arrow/util/basic_decimal.h>
#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <algorithm>

namespace tenon {
namespace {

using Decimal256 = arrow::BasicDecimal256;

std::optional<int128> check_precision(int128 value) {
  return fits_precision(value, DataType::kMaxPrecision) ? std::optional(value) : std::nullopt;
}

Decimal256 to_decimal256(int128 value, int added_scale = 0) {
  return Decimal256(arrow::BasicDecimal128(static_cast<std::int64_t>(value >> 64), static_cast<std::uint64_t>(value)))
      .IncreaseScaleBy(added_scale);
}

std::optional<int128> try_to_int128(Decimal256 value, int removed_scale = 0) {
  value = value.ReduceScaleBy(removed_scale, /*round=*/true);
  if (!value.FitsInPrecision(DataType::kMaxPrecision)) return std::nullopt;
  const auto words = value.little_endian_array();
  return static_cast<int128>(static_cast<uint128>(words[1]) << 64 | words[0]);
}

/// Returns the quotient and the remainder. The remainder has the larger of the two scales.
std::pair<Decimal256, Decimal256> divide_aligned(ScaledDecimal left, ScaledDecimal right) {
  const int scale = std::max(left.scale, right.scale);
  std::pair<Decimal256, Decimal256> result;
  to_decimal256(left.value, scale - left.scale)
      .Divide(to_decimal256(right.value, scale - right.scale), &result.first, &result.second);
  return result;
}

}  // namespace

int count_digits(int128 value) {
  const auto next_power = std::ranges::upper_bound(kPowersOfTen, value < 0 ? -value : value);
  return std::max(1, static_cast<int>(next_power - kPowersOfTen.begin()));
}

int128 divide_rounding(int128 dividend, int128 divisor) {
  // A 128-bit division is a library call, and several times slower than a 64-bit one.
  const bool is_narrow = fits_precision(dividend, kMaxNarrowPrecision) && fits_precision(divisor, kMaxNarrowPrecision);
  const int128 quotient =
      is_narrow ? static_cast<std::int64_t>(dividend) / static_cast<std::int64_t>(divisor) : dividend / divisor;
  const int128 remainder = dividend - quotient * divisor;
  const int128 magnitude = remainder < 0 ? -remainder : remainder;
  const bool rounds_away = magnitude >= (divisor < 0 ? -divisor : divisor) - magnitude;
  return quotient + (rounds_away ? ((dividend < 0) == (divisor < 0) ? 1 : -1) : 0);
}

std::optional<int128> rescale(int128 value, int from_scale, int to_scale) {
  const int shift = to_scale - from_scale;
  if (value == 0 || shift < -DataType::kMaxPrecision) return 0;
  if (shift < 0) return divide_rounding(value, kPowersOfTen[-shift]);
  if (shift > DataType::kMaxPrecision || !fits_precision(value, DataType::kMaxPrecision - shift)) return std::nullopt;
  return value * kPowersOfTen[shift];
}

double decimal_to_double(int128 value, int scale) {
  // One division rounds correctly when both of its operands are exact doubles.
  if (fits_precision(value, 15) && scale <= kMaxNarrowPrecision) {
    return static_cast<double>(static_cast<std::int64_t>(value)) /
           static_cast<double>(static_cast<std::int64_t>(kPowersOfTen[scale]));
  }
  char text[64];
  double result = 0;
  fast_float::from_chars(text, fmt::format_to(text, "{}e-{}", value, scale).out, result);
  return result;
}

std::optional<int128> add_decimals(ScaledDecimal left, ScaledDecimal right, int result_scale) {
  int128 sum = 0;
  const auto left_value = rescale(left.value, left.scale, result_scale);
  const auto right_value = rescale(right.value, right.scale, result_scale);
  const int scale = std::max(left.scale, right.scale);
  if (scale == result_scale && left_value && right_value && !__builtin_add_overflow(*left_value, *right_value, &sum))
    return check_precision(sum);
  return try_to_int128(to_decimal256(left.value, scale - left.scale) + to_decimal256(right.value, scale - right.scale),
                       scale - result_scale);
}

std::optional<int128> multiply_decimals(ScaledDecimal left, ScaledDecimal right, int result_scale) {
  const int removed_scale = left.scale + right.scale - result_scale;
  int128 product = 0;
  if (removed_scale <= DataType::kMaxPrecision && !__builtin_mul_overflow(left.value, right.value, &product)) {
    return check_precision(removed_scale == 0 ? product : divide_rounding(product, kPowersOfTen[removed_scale]));
  }
  return try_to_int128(to_decimal256(left.value) * to_decimal256(right.value), removed_scale);
}

std::optional<int128> divide_decimals(ScaledDecimal left, ScaledDecimal right, int result_scale) {
  const int shift = result_scale + right.scale - left.scale;
  if (shift >= 0) {
    if (const auto dividend = rescale(left.value, 0, shift))
      return check_precision(divide_rounding(*dividend, right.value));
    if (count_digits(left.value) + shift > 2 * DataType::kMaxPrecision) return std::nullopt;
  }
  const Decimal256 divisor = to_decimal256(right.value, std::max(0, -shift));
  Decimal256 quotient;
  Decimal256 remainder;
  to_decimal256(left.value, std::max(0, shift)).Divide(divisor, &quotient, &remainder);
  if (Decimal256::Abs(remainder) * Decimal256(2) >= Decimal256::Abs(divisor))
    quotient += Decimal256((left.value < 0) == (right.value < 0) ? 1 : -1);
  return try_to_int128(quotient);
}

std::optional<int128> divide_decimals_integral(ScaledDecimal left, ScaledDecimal right) {
  return try_to_int128(divide_aligned(left, right).first);
}

std::optional<int128> compute_decimal_remainder(ScaledDecimal left, ScaledDecimal right, int result_scale) {
  return try_to_int128(divide_aligned(left, right).second, std::max(left.scale, right.scale) - result_scale);
}

}  // namespace tenon
