#include "filesystem/glob.hpp"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "runtime/query_context.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kGlobCharacters = "{}[]*?\\";
constexpr std::size_t kMaxAlternativeCount = 100'000;

/// Returns the offsets of the first brace group's `{`, top-level commas and `}`, or none if no group is closed.
std::vector<std::size_t> find_brace_delimiters(std::string_view pattern) {
  std::vector<std::size_t> offsets;
  int depth = 0;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '\\') ++i;
    if (c == '{') ++depth;
    if (depth == 1 && (c == '{' || c == ',' || c == '}')) offsets.push_back(i);
    if (c == '}' && depth == 1) return offsets;
    if (c == '}' && depth > 1) --depth;
  }
  return {};
}

void expand_braces(const std::string& pattern, std::vector<std::string>& alternatives) {
  check_stack_depth();
  const std::vector<std::size_t> offsets = find_brace_delimiters(pattern);
  if (offsets.empty()) alternatives.push_back(pattern);
  if (alternatives.size() > kMaxAlternativeCount)
    throw_error("INVALID_OPTIONS", "The braces of a glob expand to more than {} alternatives.", kMaxAlternativeCount);
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    const std::string alternative = pattern.substr(offsets[i - 1] + 1, offsets[i] - offsets[i - 1] - 1);
    expand_braces(pattern.substr(0, offsets.front()) + alternative + pattern.substr(offsets.back() + 1), alternatives);
  }
}

/// Returns the length of the escape, character class or single character at the start of `pattern`.
std::size_t get_token_length(std::u32string_view pattern) {
  if (pattern[0] == '\\') return std::min<std::size_t>(2, pattern.size());
  for (std::size_t i = 2; pattern[0] == '[' && i < pattern.size(); ++i) {
    if (pattern[i] == ']' && pattern[i - 1] != '\\') return i + 1;
  }
  return 1;
}

bool matches_class(std::u32string_view members, char32_t c) {
  const bool is_negated = members.starts_with('!') || members.starts_with('^');
  for (std::size_t i = is_negated; i < members.size(); ++i) {
    if (members[i] == '\\' && i + 1 < members.size()) ++i;
    const char32_t first = members[i];
    if (i + 2 < members.size() && members[i + 1] == '-') i += 2;
    if (first <= c && c <= members[i]) return !is_negated;
  }
  return is_negated;
}

bool matches_token(std::u32string_view token, char32_t c) {
  if (token.size() > 2) return matches_class(token.substr(1, token.size() - 2), c);
  return token == U"?" || token.back() == c;
}

/// Backtracks only to the last `*`, so it takes at most quadratic time.
bool matches_wildcards(std::u32string_view pattern, std::u32string_view name) {
  std::optional<std::u32string_view> pattern_after_star;
  std::u32string_view name_at_star;
  while (!name.empty()) {
    const std::u32string_view token = pattern.substr(0, pattern.empty() ? 0 : get_token_length(pattern));
    pattern.remove_prefix(token.size());
    if (token == U"*") {
      pattern_after_star = pattern;
      name_at_star = name;
    } else if (!token.empty() && matches_token(token, name[0])) {
      name.remove_prefix(1);
    } else if (pattern_after_star) {
      name_at_star.remove_prefix(1);
      pattern = *pattern_after_star;
      name = name_at_star;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::u32string_view::npos;
}

/// `pattern` has no brace groups.
void add_matches(const std::string& pattern, DirectoryTree& tree, std::set<fs::path>& matches) {
  const std::size_t fixed_length = get_fixed_prefix(pattern).size();
  std::vector<fs::path> paths = {pattern.substr(0, fixed_length)};
  for (const std::string_view component :
       absl::StrSplit(std::string_view(pattern).substr(fixed_length), '/', absl::SkipEmpty())) {
    const GlobMatcher matcher(component);
    std::vector<fs::path> children;
    for (const fs::path& parent : paths) {
      if (!is_glob(component)) {
        if (tree.get_kind(parent / component) != PathKind::Missing) children.push_back(parent / component);
        continue;
      }
      for (const DirectoryEntry& entry : tree.list_entries(parent)) {
        if (matcher.matches(entry.name)) children.push_back(parent / entry.name);
      }
    }
    paths = std::move(children);
  }
  matches.insert(paths.begin(), paths.end());
}

}  // namespace

bool is_glob(std::string_view pattern) { return pattern.find_first_of(kGlobCharacters) != std::string_view::npos; }

std::string_view get_fixed_prefix(std::string_view pattern) {
  return pattern.substr(0, pattern.rfind('/', pattern.find_first_of(kGlobCharacters)) + 1);
}

GlobMatcher::GlobMatcher(std::string_view pattern) {
  std::vector<std::string> alternatives;
  expand_braces(std::string(pattern), alternatives);
  for (const std::string& alternative : alternatives) {
    std::u32string_view remaining = alternatives_.emplace_back(to_code_points(alternative));
    while (!remaining.empty()) {
      const std::u32string_view token = remaining.substr(0, get_token_length(remaining));
      if (token == U"[" || token == U"{") is_well_formed_ = false;
      remaining.remove_prefix(token.size());
    }
  }
}

bool GlobMatcher::matches(std::string_view name) const {
  const std::u32string characters = to_code_points(name);
  return std::ranges::any_of(alternatives_,
                             [&](const std::u32string& pattern) { return matches_wildcards(pattern, characters); });
}

std::vector<fs::path> expand_glob(const std::string& pattern, DirectoryTree& tree) {
  std::vector<std::string> alternatives;
  expand_braces(pattern, alternatives);
  std::set<fs::path> matches;
  for (const std::string& alternative : alternatives) {
    check_cancelled();
    add_matches(alternative, tree, matches);
  }
  return {matches.begin(), matches.end()};
}

}  // namespace tenon
