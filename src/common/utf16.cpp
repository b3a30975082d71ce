#include "common/utf16.hpp"

#include <unicode/ustring.h>

#include <cstdint>

namespace tenon {

std::u16string to_utf16(std::string_view text) {
  constexpr UChar32 kReplacementCharacter = 0xFFFD;
  const auto byte_count = static_cast<std::int32_t>(text.size());
  std::u16string units(text.size(), u'\0');
  std::int32_t unit_count = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8WithSub(units.data(), byte_count, &unit_count, text.data(), byte_count, kReplacementCharacter, nullptr,
                       &status);
  units.resize(unit_count);
  return units;
}

}  // namespace tenon
