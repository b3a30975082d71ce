#include "common/byte_size.hpp"

#include "common/number_parsing.hpp"
#include "common/strings.hpp"

namespace tenon {

std::optional<std::size_t> parse_byte_size(std::string_view text) {
  text = trim_whitespace(text);
  const std::size_t number_length = std::min(text.find_first_not_of("0123456789."), text.size());
  std::optional<double> size = parse_floating<double>(text.substr(0, number_length));
  const std::string unit = to_ascii_lower(trim_whitespace(text.substr(number_length)));
  if (size && !unit.empty() && unit != "b") {
    const std::size_t power = std::string_view("kmgt").find(unit[0]);
    if (power == std::string_view::npos || !(unit.size() == 1 || unit.substr(1) == "b" || unit.substr(1) == "ib"))
      return std::nullopt;
    *size *= static_cast<double>(std::size_t{1024} << 10 * power);
  }
  // Spark's defaults write "no limit" as the largest BIGINT.
  constexpr double kMaxByteCount = 0x1p62;
  return size.transform(
      [&](double byte_count) { return static_cast<std::size_t>(std::min(byte_count, kMaxByteCount)); });
}

}  // namespace tenon
