#pragma once

#include "filesystem/directory_tree.hpp"

// Hadoop's glob syntax: `*`, `?`, `[a-c]`, `[!a]`, `[^a]`, `{a,b}` and backslash escapes.
namespace tenon {

bool is_glob(std::string_view pattern);
/// Returns the start of `pattern` up to the last slash before its first wildcard.
std::string_view get_fixed_prefix(std::string_view pattern);

/// A pattern for one file name.
class GlobMatcher {
 public:
  explicit GlobMatcher(std::string_view pattern);

  /// Returns false if the pattern has an unclosed `[` or `{`. Those then match literally.
  bool is_well_formed() const { return is_well_formed_; }
  bool matches(std::string_view name) const;

 private:
  /// The pattern with its braces expanded.
  std::vector<std::u32string> alternatives_;
  bool is_well_formed_ = true;
};

/// Returns the existing files and directories that match `pattern`, sorted. Hidden names match too.
std::vector<std::filesystem::path> expand_glob(const std::string& pattern, DirectoryTree& tree);

}  // namespace tenon
