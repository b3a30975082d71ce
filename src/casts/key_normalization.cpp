#include "casts/key_normalization.hpp"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <absl/strings/ascii.h>
#include "common/strings.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

bool is_space(char32_t c) { return u_isUWhiteSpace(static_cast<UChar32>(c)) || c == 0x200B || c == 0xFEFF; }

template <class String>
void collapse_spaces(String& text) {
  std::size_t size = 0;
  for (const auto c : text) {
    const bool is_blank = c < 0x7F ? c == ' ' || (c >= '\t' && c <= '\r') : is_space(static_cast<char32_t>(c));
    if (!is_blank || (size > 0 && text[size - 1] != ' ')) text[size++] = is_blank ? ' ' : c;
  }
  text.resize(size - (size > 0 && text[size - 1] == ' '));
}

void normalize_unicode(std::string& text, unsigned ignore_flags) {
  if (ignore_flags & kIgnoreUnicodeForm) {
    UErrorCode status = U_ZERO_ERROR;
    const std::string original = std::exchange(text, {});
    icu::StringByteSink<std::string> sink(&text);
    icu::Normalizer2::getNFKCInstance(status)->normalizeUTF8(0, original, sink, nullptr, status);
  }
  if (ignore_flags & kIgnoreCase) text = to_lower(to_upper(text));
  if (!(ignore_flags & kIgnoreSpaces)) return;
  std::u32string characters = to_code_points(text);
  collapse_spaces(characters);
  text = to_utf8(characters);
}

/// A fast test that is false for most keys, which normalization does not change.
bool may_change(std::string_view text) {
  unsigned char has_candidate = text.starts_with('0');
  for (const char c : text)
    has_candidate |=
        static_cast<unsigned char>(c - '!') > '~' - '!' || static_cast<unsigned char>(c - 'A') <= 'Z' - 'A';
  return has_candidate != 0;
}

}  // namespace

Vector normalize_keys(const Vector& strings, unsigned ignore_flags) {
  const Vector flat = flatten(strings);
  Vector result = Vector::allocate(StringType, flat.size);
  StringHeap heap;
  heap.retain(flat.string_owner);
  std::string text;
  for (std::size_t row = 0; row < flat.size; ++row) {
    StringView& out = result.data<StringView>()[row] = flat.data<StringView>()[row];
    if (!may_change(out.view())) continue;
    text = out.view();
    if (std::ranges::any_of(text, [](char c) { return (c & 0x80) != 0; })) {
      normalize_unicode(text, ignore_flags);
    } else {
      if (ignore_flags & kIgnoreCase) absl::AsciiStrToLower(&text);
      if (ignore_flags & kIgnoreSpaces) collapse_spaces(text);
    }
    std::string_view remaining = text;
    while ((ignore_flags & kIgnoreLeadingZeros) && remaining.size() > 1 && remaining[0] == '0' && remaining[1] != '.')
      remaining.remove_prefix(1);
    out = heap.copy(remaining);
  }
  result.validity = flat.validity;
  result.string_owner = heap.owner();
  return result;
}

std::string trim_unicode_spaces(std::string_view text) {
  std::u32string characters = to_code_points(text);
  while (!characters.empty() && is_space(characters.back())) characters.pop_back();
  characters.erase(characters.begin(), std::ranges::find_if_not(characters, is_space));
  return to_utf8(characters);
}

}  // namespace tenon
