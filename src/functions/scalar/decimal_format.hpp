#pragma once

#include <string>
#include <string_view>

#include "functions/scalar/decimal_digits.hpp"

namespace tenon {

/// A pattern of Java's DecimalFormat in the locale en-US, such as "$#,##0.00;(#)", "0.#%" or "0.00E0".
class DecimalFormat {
 public:
  /// Throws if `pattern` is malformed. An empty one means "#,##0".
  explicit DecimalFormat(std::string_view pattern);
  /// Groups of three digits, and exactly `fraction_digit_count` after the point.
  explicit DecimalFormat(int fraction_digit_count);

  /// For an integer, a DECIMAL or a DOUBLE.
  std::string format_number(const Vector& values, std::size_t row) const;

 private:
  struct Affixes {
    bool operator==(const Affixes&) const = default;

    std::string prefix;
    std::string suffix;
  };

  std::string consume_affix(std::string_view& pattern);
  bool parse_digit_layout(std::string_view layout);
  std::string format_digits(DecimalDigits number) const;

  Affixes positive_;
  Affixes negative_{.prefix = "-"};
  int min_integer_digits_ = 1;
  /// Only for scientific notation.
  int max_integer_digits_ = 0;
  int min_fraction_digits_ = 0;
  int max_fraction_digits_ = 0;
  /// 0 without scientific notation.
  int min_exponent_digits_ = 0;
  std::size_t group_size_ = 3;
  bool always_shows_point_ = false;
  /// 2 for a percentage, 3 for per mille.
  int multiplier_exponent_ = 0;
};

}  // namespace tenon
