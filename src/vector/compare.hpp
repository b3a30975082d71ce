#pragma once

#include <bit>
#include <cmath>
#include <type_traits>

#include "vector/vector.hpp"

// Spark's order and equality: NaN equals itself and is the greatest number, and -0.0 equals 0.0.
namespace tenon {

template <class T>
bool is_equal(const T& left, const T& right) {
  if constexpr (std::is_floating_point_v<T>) {
    return (left == right) | (std::isnan(left) & std::isnan(right));
  } else {
    return left == right;
  }
}

template <class T>
bool is_less(const T& left, const T& right) {
  if constexpr (std::is_floating_point_v<T>) {
    return (left < right) | (std::isnan(right) & !std::isnan(left));
  } else {
    return left < right;
  }
}

/// Returns an integer that has the same order and equality as `value`.
template <class T>
std::int64_t to_ordered_integer(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return std::numeric_limits<std::int64_t>::max();
    const auto bits = std::bit_cast<std::int64_t>(static_cast<double>(value) + 0.0);
    return bits < 0 ? bits ^ std::numeric_limits<std::int64_t>::max() : bits;
  } else {
    return static_cast<std::int64_t>(value);
  }
}

template <class T>
T from_ordered_integer(std::int64_t ordered) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(
        std::bit_cast<double>(ordered < 0 ? ordered ^ std::numeric_limits<std::int64_t>::max() : ordered));
  } else {
    return static_cast<T>(ordered);
  }
}

/// Returns a negative number, zero or a positive number. NULL equals NULL and sorts first, also inside nested values.
int compare_values(const Vector& left, std::size_t left_row, const Vector& right, std::size_t right_row);

/// Clears `equal_mask[i]` where row i of `left` differs from row i of `right`. NULL equals NULL.
void mask_equal_rows(const Vector& left, const Vector& right, std::uint8_t* equal_mask);

}  // namespace tenon
