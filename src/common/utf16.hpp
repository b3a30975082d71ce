#pragma once

#include <string>
#include <string_view>

namespace tenon {

/// Returns the code units of a Java string. Invalid bytes become U+FFFD.
std::u16string to_utf16(std::string_view text);

}  // namespace tenon
