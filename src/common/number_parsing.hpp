#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "common/strings.hpp"

namespace tenon {

std::optional<std::int64_t> parse_long_integer(std::string_view text);

/// An optional sign and digits.
inline std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text.empty() || text.size() > std::numeric_limits<std::int64_t>::digits10 || !is_digit(text[0]))
    return parse_long_integer(text);
  std::int64_t value = 0;
  for (const char c : text) {
    if (!is_digit(c)) return std::nullopt;
    value = value * 10 + (c - '0');
  }
  return value;
}

/// T is float or double. It accepts what Java does, and "inf", "infinity" and "nan" in any case.
template <class T>
std::optional<T> parse_floating(std::string_view text);

}  // namespace tenon
