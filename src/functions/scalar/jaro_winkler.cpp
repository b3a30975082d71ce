#include "functions/scalar/jaro_winkler.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "common/utf16.hpp"
#include "runtime/task_context.hpp"

namespace tenon {
namespace {

constexpr std::size_t kMaskBitCount = 64;
constexpr std::size_t kAsciiSize = 128;

/// Each character on the left matches the first equal and unmatched one within a window on the right.
struct Matches {
  std::size_t count = 0;
  /// The number of positions at which the two sequences of matched characters differ.
  std::size_t transposed_count = 0;
};

std::size_t get_window_radius(std::size_t left_size, std::size_t right_size) {
  return std::max<std::size_t>(std::max(left_size, right_size) / 2, 1) - 1;
}

bool is_short_ascii(std::string_view text) {
  return text.size() <= kMaskBitCount && std::ranges::all_of(text, [](unsigned char c) { return c < kAsciiSize; });
}

/// Requires is_short_ascii of both strings, so that a set of positions is one word.
Matches find_matches(std::string_view left, std::string_view right) {
  std::array<std::uint64_t, kAsciiSize> unmatched_positions;
  for (const unsigned char c : left) unmatched_positions[c] = 0;
  for (const unsigned char c : right) unmatched_positions[c] = 0;
  for (std::size_t j = 0; j < right.size(); ++j)
    unmatched_positions[static_cast<unsigned char>(right[j])] |= std::uint64_t{1} << j;
  const std::size_t radius = get_window_radius(left.size(), right.size());
  std::uint64_t window = (std::uint64_t{2} << radius) - 1;
  std::uint64_t left_matched = 0;
  std::uint64_t right_matched = 0;
  for (std::size_t i = 0; i < left.size(); ++i) {
    std::uint64_t& positions = unmatched_positions[static_cast<unsigned char>(left[i])];
    const std::uint64_t candidates = positions & window;
    const std::uint64_t first = candidates & -candidates;
    positions ^= first;
    right_matched |= first;
    left_matched |= std::uint64_t{first != 0} << i;
    window = window << 1 | std::uint64_t{i < radius};
  }
  Matches matches{.count = static_cast<std::size_t>(std::popcount(left_matched))};
  for (; left_matched != 0; left_matched &= left_matched - 1, right_matched &= right_matched - 1)
    matches.transposed_count += left[std::countr_zero(left_matched)] != right[std::countr_zero(right_matched)] ? 1 : 0;
  return matches;
}

Matches find_matches(std::u16string_view left, std::u16string_view right) {
  const std::size_t radius = get_window_radius(left.size(), right.size());
  std::vector<bool> is_matched(right.size());
  std::u16string left_matches;
  for (std::size_t i = 0; i < left.size(); ++i) {
    check_cancelled();
    for (std::size_t j = i - std::min(i, radius); j < std::min(i + radius + 1, right.size()); ++j) {
      if (left[i] != right[j] || is_matched[j]) continue;
      is_matched[j] = true;
      left_matches.push_back(left[i]);
      break;
    }
  }
  Matches matches;
  for (std::size_t j = 0; j < right.size(); ++j) {
    if (!is_matched[j]) continue;
    matches.transposed_count += left_matches[matches.count] != right[j] ? 1 : 0;
    ++matches.count;
  }
  return matches;
}

template <class Text>
double compute_similarity(Text left, Text right) {
  constexpr std::size_t kMaxPrefixSize = 4;
  constexpr double kPrefixWeight = 0.1;
  if (left.empty() && right.empty()) return 1;
  const Matches matches = find_matches(left, right);
  if (matches.count == 0) return 0;
  const auto count = static_cast<double>(matches.count);
  const double jaro = (count / static_cast<double>(left.size()) + count / static_cast<double>(right.size()) +
                       (count - static_cast<double>(matches.transposed_count) / 2) / count) /
                      3;
  const Text prefix = left.substr(0, kMaxPrefixSize);
  const auto prefix_size = static_cast<double>(std::ranges::mismatch(prefix, right).in1 - prefix.begin());
  return jaro + prefix_size * kPrefixWeight * (1 - jaro);
}

}  // namespace

double compute_jaro_winkler_similarity(std::string_view left, std::string_view right) {
  if (is_short_ascii(left) && is_short_ascii(right)) return compute_similarity(left, right);
  return compute_similarity<std::u16string_view>(to_utf16(left), to_utf16(right));
}

}  // namespace tenon
