#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/config_definition.hpp"

namespace tenon {

/// The option that replaces Spark's defaults with those of the `tenon` command: CSV has a header and RFC 4180 quoting,
/// types are inferred only where nothing is altered, malformed input is an error, and timestamps keep every digit.
inline constexpr std::string_view kLosslessDefaultsOption = "tenon.exact";

/// The options of a reader, a writer or a function such as from_json. Their names ignore letter case.
class Options {
 public:
  Options() = default;
  explicit Options(const std::map<std::string, std::string>& values);

  void set(std::string_view name, std::string value);
  /// Keyed by lowercase name.
  const std::map<std::string, std::string>& values() const { return values_; }
  std::optional<std::string> get_string(std::string_view name) const;
  bool get_bool(std::string_view name, bool default_value) const;
  std::int64_t get_int(std::string_view name, std::int64_t default_value) const;
  /// Returns '\0' for an empty value.
  char get_char(std::string_view name, char default_value) const;
  /// Throws if an option in `definitions` has an invalid or a refused value. Like Spark, it ignores other names.
  void validate(std::span<const ConfigDefinition> definitions) const;
  /// `expected` completes the sentence "It should be ...".
  [[noreturn]] void throw_invalid_value(std::string_view name, std::string_view expected) const;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace tenon
