#include "functions/scalar/decimal_digits.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "vector/text/parse.hpp"

namespace tenon {
namespace {

/// The digits of "d.ddde+xx", without trailing zeros.
std::string get_mantissa_digits(std::string_view scientific) {
  std::string digits(scientific.substr(0, scientific.find('e')));
  std::erase(digits, '.');
  return digits.erase(digits.find_last_not_of('0') + 1);
}

}  // namespace

DecimalDigits::DecimalDigits(std::string digits, int point_position, bool is_negative)
    : digits_(std::move(digits)), point_position_(point_position), is_negative_(is_negative) {
  truncate(static_cast<int>(digits_.size()), false);
}

DecimalDigits::DecimalDigits(double value) : is_negative_(std::signbit(value)), binary_value_(std::abs(value)) {
  char buffer[32];
  const std::string_view text(
      buffer, std::to_chars(buffer, std::end(buffer), std::abs(value), std::chars_format::scientific).ptr);
  digits_ = get_mantissa_digits(text);
  if (!is_zero()) point_position_ = static_cast<int>(parse_integer(text.substr(text.find('e') + 1)).value_or(0)) + 1;
}

DecimalDigits DecimalDigits::from_vector(const Vector& values, std::size_t row) {
  if (values.type == TypeId::Double) return DecimalDigits(values.at<double>(row));
  const int128 value = values.get_integer(row);
  const std::string digits = fmt::format("{}", value < 0 ? -value : value);
  return {digits, static_cast<int>(digits.size()) - values.type.scale(), value < 0};
}

std::string DecimalDigits::get_digits(int begin, int end) const {
  std::string digits;
  for (int i = begin; i < end; ++i)
    digits += i >= 0 && i < std::ssize(digits_) ? digits_[static_cast<std::size_t>(i)] : '0';
  return digits;
}

std::string DecimalDigits::get_fraction_digits(int min_count) const {
  return get_digits(point_position_, std::max(point_position_ + min_count, static_cast<int>(digits_.size())));
}

void DecimalDigits::multiply_by_power_of_ten(int exponent) {
  if (!is_zero()) point_position_ += exponent;
}

void DecimalDigits::truncate(int digit_count, bool rounds_up) {
  digits_.resize(static_cast<std::size_t>(std::max(digit_count, 0)));
  digits_.erase(digits_.find_last_not_of(rounds_up ? '9' : '0') + 1);
  if (!rounds_up) {
    if (is_zero()) point_position_ = 0;
  } else if (is_zero()) {
    digits_ = "1";
    ++point_position_;
  } else {
    ++digits_.back();
  }
}

void DecimalDigits::round_half_up(int fraction_digit_count) {
  const int count = point_position_ + fraction_digit_count;
  if (count < std::ssize(digits_)) truncate(count, get_digits(count, count + 1) >= "5");
}

void DecimalDigits::round_half_even(int fraction_digit_count) {
  const int count = point_position_ + fraction_digit_count;
  const bool is_tie = count >= 0 && count + 1 == std::ssize(digits_) && digits_.back() == '5';
  if (!is_tie) return round_half_up(fraction_digit_count);
  const std::string exact = binary_value_ ? get_mantissa_digits(fmt::format("{:.60e}", *binary_value_)) : digits_;
  const bool is_odd = get_digits(count - 1, count)[0] % 2 == 1;
  truncate(count, exact == digits_ ? is_odd : exact > digits_);
}

std::string group_digits(std::string_view digits, std::size_t group_size) {
  std::string grouped;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if (i > 0 && group_size > 0 && (digits.size() - i) % group_size == 0) grouped += ',';
    grouped += digits[i];
  }
  return grouped;
}

}  // namespace tenon
