#pragma once

#include <optional>
#include <string_view>

namespace tenon {

/// Parses a size in Spark's notation: "512m", "1.5GB", "10485760b", or a byte count with no unit. A kilobyte is 1,024
/// bytes.
std::optional<std::size_t> parse_byte_size(std::string_view text);

}  // namespace tenon
