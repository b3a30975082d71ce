#pragma once

#include <string>
#include <string_view>

namespace tenon {

/// Returns `text` with each malformed sequence replaced by U+FFFD, as Java's UTF-8 decoder replaces it.
std::string replace_invalid_utf8(std::string_view text);

}  // namespace tenon
