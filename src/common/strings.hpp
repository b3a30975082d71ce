#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenon {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
inline bool is_continuation_byte(char c) { return (c & 0xC0) == 0x80; }

std::string to_ascii_lower(std::string_view text);
std::string to_ascii_upper(std::string_view text);
/// Unicode's full case mappings, as in Java: "ß" becomes "SS".
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equals_ignoring_case(std::string_view left, std::string_view right);

/// Drops spaces and control characters from both ends.
inline std::string_view trim_whitespace(std::string_view text) {
  const auto is_blank = [](char c) { return static_cast<unsigned char>(c) <= ' ' || c == 0x7F; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string join_strings(std::span<const std::string> parts, std::string_view separator);
std::string quote_identifier(std::string_view name);
/// Returns `text`, or its first 100 characters and "...".
std::string truncate_for_message(std::string_view text);

/// Replaces each %XX with the byte that it encodes.
std::string decode_percent_escapes(std::string_view text);

std::size_t count_characters(std::string_view text);
/// Returns the byte offset of the character at `index`, or `text.size()` if there is none.
std::size_t get_character_offset(std::string_view text, std::size_t index);
/// Invalid bytes become U+FFFD.
std::u32string to_code_points(std::string_view text);
void append_code_point(std::string& text, char32_t code_point);
std::string to_utf8(std::u32string_view code_points);
bool is_valid_utf8(std::string_view text);
/// Replaces characters that are invalid or that `target_charset` lacks. Returns nullopt for an unknown charset.
std::optional<std::string> convert_charset(std::string_view bytes, const std::string& source_charset,
                                           const std::string& target_charset);

}  // namespace tenon
