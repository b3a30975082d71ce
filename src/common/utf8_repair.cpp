#include "common/utf8_repair.hpp"

#include <unicode/utf8.h>

#include <algorithm>
#include <cstdint>

#include "common/strings.hpp"

namespace tenon {

std::string replace_invalid_utf8(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto available = static_cast<std::int32_t>(std::min<std::size_t>(text.size(), U8_MAX_LENGTH));
    std::int32_t length = 0;
    UChar32 code_point = 0;
    U8_NEXT(text.data(), length, available, code_point);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's macro.
    // ICU replaces each byte of an encoded surrogate, and Java the whole sequence.
    const bool is_surrogate = code_point < 0 && text[0] == '\xED';
    while (is_surrogate && length < std::min(available, 3) && is_continuation_byte(text[length])) ++length;
    result += code_point < 0 ? "\uFFFD" : text.substr(0, static_cast<std::size_t>(length));
    text.remove_prefix(static_cast<std::size_t>(length));
  }
  return result;
}

}  // namespace tenon
