#pragma once

#include "vector/vector.hpp"

// Normalizes string keys for approximate matching.
namespace tenon {

inline constexpr unsigned kIgnoreCase = 1;
/// Trims both ends, and collapses each run of spaces to one. It applies to every Unicode space.
inline constexpr unsigned kIgnoreSpaces = 2;
inline constexpr unsigned kIgnoreLeadingZeros = 4;
/// NFKC.
inline constexpr unsigned kIgnoreUnicodeForm = 8;
inline constexpr unsigned kIgnoreAll = 15;

Vector normalize_keys(const Vector& strings, unsigned ignore_flags);
/// Removes Unicode spaces from both ends of `text`.
std::string trim_unicode_spaces(std::string_view text);

}  // namespace tenon
