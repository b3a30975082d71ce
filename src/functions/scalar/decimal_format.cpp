#include "functions/scalar/decimal_format.hpp"

#include <absl/strings/strip.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/calendar.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/scalar/regex.hpp"

namespace tenon {
namespace {

constexpr std::string_view kDigitSymbols = "#0,.";

std::string_view consume_digit_layout(std::string_view& pattern) {
  std::size_t end = std::min(pattern.find_first_not_of(kDigitSymbols), pattern.size());
  if (pattern.substr(end).starts_with('E')) end = pattern.find_first_not_of('0', end + 1);
  const std::string_view layout = pattern.substr(0, end);
  pattern.remove_prefix(layout.size());
  return layout;
}

}  // namespace

DecimalFormat::DecimalFormat(int fraction_digit_count)
    : min_fraction_digits_(fraction_digit_count), max_fraction_digits_(fraction_digit_count) {}

DecimalFormat::DecimalFormat(std::string_view pattern) {
  if (pattern.empty()) return;
  std::string_view remaining = pattern;
  positive_.prefix = consume_affix(remaining);
  const bool has_valid_layout = parse_digit_layout(consume_digit_layout(remaining));
  positive_.suffix = consume_affix(remaining);
  negative_ = positive_;
  if (absl::ConsumePrefix(&remaining, ";") && !remaining.empty()) {
    negative_.prefix = consume_affix(remaining);
    consume_digit_layout(remaining);
    negative_.suffix = consume_affix(remaining);
  }
  if (negative_ == positive_) negative_.prefix.insert(0, "-");
  if (!has_valid_layout || !remaining.empty()) {
    throw_error("INVALID_PARAMETER_VALUE.PATTERN", "The pattern '{}' of `format_number` is malformed.",
                truncate_for_message(pattern));
  }
}

std::string DecimalFormat::consume_affix(std::string_view& pattern) {
  std::string affix;
  bool is_quoted = false;
  while (!pattern.empty() && (is_quoted || (!kDigitSymbols.contains(pattern[0]) && pattern[0] != ';'))) {
    if (absl::ConsumePrefix(&pattern, "''")) {
      affix += '\'';
    } else if (absl::ConsumePrefix(&pattern, "'")) {
      is_quoted = !is_quoted;
    } else if (!is_quoted && absl::ConsumePrefix(&pattern, "¤¤")) {
      affix += "USD";
    } else if (!is_quoted && absl::ConsumePrefix(&pattern, "¤")) {
      affix += '$';
    } else {
      if (!is_quoted && pattern.starts_with('%')) multiplier_exponent_ = 2;
      if (!is_quoted && pattern.starts_with("‰")) multiplier_exponent_ = 3;
      affix += pattern[0];
      pattern.remove_prefix(1);
    }
  }
  return affix;
}

bool DecimalFormat::parse_digit_layout(std::string_view layout) {
  Regex& layout_regex = Regex::get_compiled(R"(^([#,]*[0,]*)(?<!,)(?:\.(0*#*))?(?:E(0+))?$)", "format_number");
  if (!layout_regex.find(layout)) return false;
  const std::string_view integer_part = layout_regex.get_group(layout, 1).value_or("");
  const std::string_view fraction_part = layout_regex.get_group(layout, 2).value_or("");
  min_integer_digits_ = static_cast<int>(std::ranges::count(integer_part, '0'));
  max_integer_digits_ = min_integer_digits_ + static_cast<int>(std::ranges::count(integer_part, '#'));
  min_fraction_digits_ = static_cast<int>(std::ranges::count(fraction_part, '0'));
  max_fraction_digits_ = static_cast<int>(fraction_part.size());
  min_exponent_digits_ = static_cast<int>(layout_regex.get_group(layout, 3).value_or("").size());
  group_size_ = integer_part.contains(',') ? integer_part.size() - integer_part.rfind(',') - 1 : 0;
  const bool has_point = layout.contains('.');
  always_shows_point_ = has_point && fraction_part.empty();
  // With a point and no 0, the digit next to the point is required.
  if (has_point && min_integer_digits_ + min_fraction_digits_ == 0) {
    min_integer_digits_ = std::min(1, max_integer_digits_);
    min_fraction_digits_ = std::min(1 - min_integer_digits_, max_fraction_digits_);
  }
  return true;
}

std::string DecimalFormat::format_digits(DecimalDigits number) const {
  int exponent = 0;
  int min_integer_digits = min_integer_digits_;
  int min_fraction_digits = min_fraction_digits_;
  if (min_exponent_digits_ == 0) {
    number.round_half_even(max_fraction_digits_);
  } else {
    number.round_half_even(max_integer_digits_ + max_fraction_digits_ - number.get_exponent() - 1);
    // With optional integer digits, the exponent is a multiple of their number, as in engineering notation.
    const bool is_engineering = max_integer_digits_ > std::max(1, min_integer_digits_);
    exponent = number.get_exponent() + 1 - min_integer_digits_;
    if (is_engineering) {
      exponent = static_cast<int>(floor_div(number.get_exponent(), max_integer_digits_)) * max_integer_digits_;
      min_integer_digits = 1;
      min_fraction_digits += min_integer_digits_ - (number.get_exponent() - exponent + 1);
    }
    if (number.is_zero()) exponent = 0;
    number.multiply_by_power_of_ten(-exponent);
  }
  const std::string fraction = number.get_fraction_digits(min_fraction_digits);
  std::string text =
      fmt::format("{:0>{}}", number.get_integer_digits(), std::max(min_integer_digits, fraction.empty() ? 1 : 0));
  if (min_exponent_digits_ == 0) text = group_digits(text, group_size_);
  if (always_shows_point_ || !fraction.empty()) text += "." + fraction;
  if (min_exponent_digits_ > 0)
    text += fmt::format("E{}{:0{}}", exponent < 0 ? "-" : "", std::abs(exponent), min_exponent_digits_);
  return text;
}

std::string DecimalFormat::format_number(const Vector& values, std::size_t row) const {
  const auto add_affixes = [&](const std::string& text, bool is_negative) {
    const Affixes& affixes = is_negative ? negative_ : positive_;
    return affixes.prefix + text + affixes.suffix;
  };
  if (values.type != TypeId::Double) {
    DecimalDigits number = DecimalDigits::from_vector(values, row);
    number.multiply_by_power_of_ten(multiplier_exponent_);
    return add_affixes(format_digits(number), number.is_negative());
  }
  const double value = values.at<double>(row) * std::pow(10, multiplier_exponent_);
  if (std::isnan(value)) return "NaN";
  return add_affixes(std::isinf(value) ? "∞" : format_digits(DecimalDigits(value)), std::signbit(value));
}

}  // namespace tenon
