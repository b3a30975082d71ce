#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tenon {

/// A regular expression in Java's dialect, over UTF-8. Each thread caches its recently compiled patterns.
class Regex {
 public:
  /// The result is valid until this thread's next call. `function_name` is for the error message about an invalid
  /// pattern.
  static Regex& get_compiled(std::string_view pattern, std::string_view function_name);
  ~Regex();

  /// Finds the first match that starts at or after the byte offset `start_offset`.
  bool find(std::string_view text, std::size_t start_offset = 0);
  /// Finds the match after the last one, as Java's Matcher.find does.
  bool find_next(std::string_view text);

  std::size_t group_count() const;
  /// Returns the group at `index` in the last match, or nullopt if it did not participate.
  std::optional<std::string_view> get_group(std::string_view text, std::size_t index) const;
  std::optional<std::size_t> find_group_index(const std::string& name) const;
  std::size_t begin() const;
  std::size_t end() const;

 private:
  struct State;
  Regex(std::string_view pattern, std::string_view function_name);

  std::unique_ptr<State> state_;
};

}  // namespace tenon
