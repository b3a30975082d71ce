#include "common/number_parsing.hpp"

#include <absl/strings/match.h>
#include <fast_float/fast_float.h>

#include <charconv>
#include <cmath>

namespace tenon {

namespace {

bool is_java_float_suffix(char c) { return (c | 0x20) == 'd' || (c | 0x20) == 'f'; }

/// Java's hexadecimal form, such as "-0x1.8p3f". The exponent is required.
template <class T>
std::optional<T> parse_hexadecimal_floating(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (!absl::StartsWithIgnoreCase(text, "0x") || text.find_first_of("pP") == std::string_view::npos)
    return std::nullopt;
  if (is_java_float_suffix(text.back())) text.remove_suffix(1);
  const std::string terminated(text);
  char* end = nullptr;
  T value = 0;
  if constexpr (std::is_same_v<T, float>) {
    value = std::strtof(terminated.c_str(), &end);
  } else {
    value = std::strtod(terminated.c_str(), &end);
  }
  return end == terminated.data() + terminated.size() ? std::optional(negative ? -value : value) : std::nullopt;
}

}  // namespace

std::optional<std::int64_t> parse_long_integer(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && is_digit(text[1])) text.remove_prefix(1);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

template <class T>
std::optional<T> parse_floating(std::string_view text) {
  const bool has_plus = text.size() > 1 && text[0] == '+' && text[1] != '-';
  T value = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = fast_float::from_chars(text.data() + has_plus, last, value);
  if (error == std::errc::invalid_argument) return std::nullopt;
  if (std::isnan(value)) {
    const bool is_valid = equals_ignoring_case(text, "nan") || text.substr(1) == "NaN";
    return is_valid ? std::optional(std::numeric_limits<T>::quiet_NaN()) : std::nullopt;
  }
  if (end == last || (end + 1 == last && !is_letter(end[-1]) && is_java_float_suffix(*end))) return value;
  return parse_hexadecimal_floating<T>(text);
}
template std::optional<float> parse_floating(std::string_view);
template std::optional<double> parse_floating(std::string_view);

}  // namespace tenon
