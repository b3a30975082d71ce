#include "common/strings.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <arrow/util/uri.h>
#include <simdjson.h>
#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/utf8.h>

#include <unicode/ucnv.h>
#include <algorithm>
#include <bit>
#include "common/errors.hpp"
#include "common/string_search.hpp"
#include "common/string_view.hpp"

namespace tenon {
namespace {

std::string map_case(std::string_view text, void (*mapping)(const char*, uint32_t, icu::StringPiece, icu::ByteSink&,
                                                            icu::Edits*, UErrorCode&)) {
  std::string mapped;
  icu::StringByteSink<std::string> sink(&mapped);
  UErrorCode status = U_ZERO_ERROR;
  mapping("", 0, icu::StringPiece(text.data(), static_cast<int32_t>(text.size())), sink, nullptr, status);
  return mapped;
}

}  // namespace

std::string to_ascii_lower(std::string_view text) { return absl::AsciiStrToLower(text); }
std::string to_ascii_upper(std::string_view text) { return absl::AsciiStrToUpper(text); }

std::string to_lower(std::string_view text) {
  return is_ascii(text) ? to_ascii_lower(text) : map_case(text, &icu::CaseMap::utf8ToLower);
}

std::string to_upper(std::string_view text) {
  return is_ascii(text) ? to_ascii_upper(text) : map_case(text, &icu::CaseMap::utf8ToUpper);
}

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  if (left.size() != right.size()) return false;
  return absl::EqualsIgnoreCase(left, right) || (!is_ascii(left) && to_lower(left) == to_lower(right));
}

std::string join_strings(std::span<const std::string> parts, std::string_view separator) {
  return absl::StrJoin(parts, separator);
}

std::string quote_identifier(std::string_view name) { return "`" + absl::StrReplaceAll(name, {{"`", "``"}}) + "`"; }

std::string truncate_for_message(std::string_view text) {
  const std::size_t end = get_character_offset(text, 100);
  return std::string(text.substr(0, end)) + (end < text.size() ? "..." : "");
}

std::string decode_percent_escapes(std::string_view text) { return arrow::util::UriUnescape(text); }

std::size_t count_characters(std::string_view text) {
  std::size_t count = text.size();
  for_each_word(text, [&](std::uint64_t word) { count -= std::popcount(word & ~(word << 1) & kHighBits); });
  return count;
}

std::size_t get_character_offset(std::string_view text, std::size_t index) {
  if (index >= text.size()) return text.size();
  if (is_ascii(text.substr(0, index + 1))) return index;
  std::size_t offset = 0;
  for (; index > 0 && offset < text.size(); --index) {
    ++offset;
    while (offset < text.size() && is_continuation_byte(text[offset])) ++offset;
  }
  return offset;
}

std::u32string to_code_points(std::string_view text) {
  std::u32string result;
  const auto size = static_cast<std::int64_t>(text.size());
  for (std::int64_t i = 0; i < size;) {
    UChar32 code_point = 0;
    U8_NEXT_OR_FFFD(text, i, size, code_point);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's macro.
    result.push_back(static_cast<char32_t>(code_point));
  }
  return result;
}

void append_code_point(std::string& text, char32_t code_point) {
  char bytes[U8_MAX_LENGTH];
  std::size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, code_point);
  text.append(bytes, size);
}

std::string to_utf8(std::u32string_view code_points) {
  std::string text;
  for (const char32_t code_point : code_points) append_code_point(text, code_point);
  return text;
}

std::optional<std::string> convert_charset(std::string_view bytes, const std::string& source_charset,
                                           const std::string& target_charset) {
  if (bytes.size() > INT32_MAX / 4 - 4)
    throw_error("EXCEED_LIMIT_LENGTH", "At most 512 MiB can be converted from {} to {}.", source_charset,
                target_charset);
  std::string text(bytes.size() * 4 + 4, '\0');
  UErrorCode status = U_ZERO_ERROR;
  text.resize(static_cast<std::size_t>(ucnv_convert(target_charset.c_str(), source_charset.c_str(), text.data(),
                                                    static_cast<int32_t>(text.size()), bytes.data(),
                                                    static_cast<int32_t>(bytes.size()), &status)));
  return U_FAILURE(status) ? std::nullopt : std::optional(std::move(text));
}

bool is_valid_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

}  // namespace tenon
