#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>

namespace tenon {

/// The number of the callout at the start of each iteration of a loop whose failures may be memoized.
inline constexpr unsigned kLoopCalloutNumber = 1;
/// The number of the callout at the start of a pattern that has \G.
inline constexpr unsigned kStartCalloutNumber = 2;

/// A pattern for PCRE2_UTF, with Java's group numbers.
struct TranslatedRegex {
  std::string pattern;
  /// The same pattern with a callout at every point where backtracking resumes.
  std::string pattern_with_callouts;
  std::size_t group_count = 0;
  absl::flat_hash_map<std::string, std::size_t> group_numbers;
  /// Whether it has \G.
  bool uses_previous_match = false;
};

/// Parses a pattern of java.util.regex. Throws INVALID_PARAMETER_VALUE.PATTERN, naming `function_name`, if it is
/// invalid.
TranslatedRegex translate_java_regex(std::string_view pattern, std::string_view function_name);

}  // namespace tenon
