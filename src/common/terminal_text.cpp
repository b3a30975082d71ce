#include "common/terminal_text.hpp"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace tenon {

std::string escape_control_characters(std::string_view text) {
  constexpr std::string_view kNamedControls = "\a\b\t\n\v\f\r";
  constexpr std::string_view kNames = "abtnvfr";
  std::string result;
  while (!text.empty()) {
    const auto available = static_cast<std::int32_t>(std::min<std::size_t>(text.size(), U8_MAX_LENGTH));
    std::int32_t length = 0;
    UChar32 code_point = 0;
    U8_NEXT(text.data(), length, available, code_point);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's macro.
    const std::string_view bytes = text.substr(0, static_cast<std::size_t>(length));
    text.remove_prefix(bytes.size());
    if (code_point >= 0 && u_charType(code_point) != U_CONTROL_CHAR &&
        !u_hasBinaryProperty(code_point, UCHAR_BIDI_CONTROL)) {
      result += bytes;
    } else if (kNamedControls.contains(bytes[0])) {
      result += fmt::format("\\{}", kNames[kNamedControls.find(bytes[0])]);
    } else if (code_point >= 0 && bytes.size() > 1) {
      result += fmt::format("\\u{:04x}", code_point);
    } else {
      for (const char byte : bytes) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return result;
}

std::string escape_lines(std::string_view text) {
  return absl::StrJoin(absl::StrSplit(text, '\n'), "\n",
                       [](std::string* result, std::string_view line) { *result += escape_control_characters(line); });
}

std::string escape_lines_for(std::FILE* stream, std::string_view text) {
  return isatty(fileno(stream)) ? escape_lines(text) : std::string(text);
}

}  // namespace tenon
