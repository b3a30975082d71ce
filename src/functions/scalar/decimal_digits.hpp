#pragma once

#include <optional>
#include <string>

#include "vector/vector.hpp"

namespace tenon {

/// A finite number as decimal digits, for formatting. As in Java, a double has the shortest digits that round-trip.
class DecimalDigits {
 public:
  explicit DecimalDigits(double value);
  /// For an integer, a DECIMAL or a DOUBLE.
  static DecimalDigits from_vector(const Vector& values, std::size_t row);

  bool is_negative() const { return is_negative_; }
  bool is_zero() const { return digits_.empty(); }
  /// The power of ten of the first significant digit; 0 for zero.
  int get_exponent() const { return is_zero() ? 0 : point_position_ - 1; }
  /// With no leading zeros, so it is empty below 1.
  std::string get_integer_digits() const { return get_digits(0, point_position_); }
  /// With no trailing zeros beyond `min_count` digits.
  std::string get_fraction_digits(int min_count) const;

  void multiply_by_power_of_ten(int exponent);
  /// Rounds half up, as Java's Formatter does.
  void round_half_up(int fraction_digit_count);
  /// Rounds half even, as Java's DecimalFormat does. A tie in a double's digits is decided by its binary value.
  void round_half_even(int fraction_digit_count);

 private:
  DecimalDigits(std::string digits, int point_position, bool is_negative);
  std::string get_digits(int begin, int end) const;
  void truncate(int digit_count, bool rounds_up);

  /// The value is 0.digits_ * 10^point_position_. There are no leading or trailing zeros.
  std::string digits_;
  int point_position_ = 0;
  bool is_negative_ = false;
  std::optional<double> binary_value_;
};

/// Puts a comma before every `group_size` digits, counting from the right.
std::string group_digits(std::string_view digits, std::size_t group_size = 3);

}  // namespace tenon
