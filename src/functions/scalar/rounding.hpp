#pragma once

#include "casts/binary_rounding.hpp"
#include "types/decimal.hpp"

namespace tenon {

enum class RoundingMode : std::uint8_t { HalfUp, HalfEven, Floor, Ceiling };

/// Returns `value` / 10^digit_count, rounded by `mode`.
template <class T>
T drop_digits(T value, int digit_count, RoundingMode mode) {
  constexpr int kMaxDigits = sizeof(T) == sizeof(int128) ? DataType::kMaxPrecision : kMaxNarrowPrecision;
  const T sign = value < 0 ? -1 : 1;
  const T unit = static_cast<T>(kPowersOfTen[std::min(digit_count, kMaxDigits)]);
  const T quotient = digit_count > kMaxDigits ? 0 : value / unit;
  const T remainder = (value - quotient * unit) * sign;
  if (mode >= RoundingMode::Floor)
    return quotient + (remainder > 0 && (sign > 0) == (mode == RoundingMode::Ceiling) ? sign : 0);
  const bool rounds_away = remainder > unit - remainder ||
                           (remainder == unit - remainder && (mode == RoundingMode::HalfUp || quotient % 2 != 0));
  return quotient + (rounds_away && digit_count <= kMaxDigits ? sign : 0);
}

/// Rounds the shortest decimal that round-trips to `value`, as Java's BigDecimal does.
double round_double(double value, int scale, RoundingMode mode);

}  // namespace tenon
