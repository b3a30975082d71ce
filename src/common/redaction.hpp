#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/settings.hpp"

namespace tenon {

inline constexpr std::string_view kRedactedText = "*********(redacted)";

/// Returns true if the value of the setting `key` is one of the regular expressions that a Redactor uses.
bool is_redaction_pattern_key(std::string_view key);
/// Throws INVALID_CONF_VALUE if `pattern`, the value of the setting `key`, is not a regular expression.
void check_redaction_pattern(std::string_view key, const std::string& pattern);

/// Removes secrets from text that is shown or logged, by `spark.redaction.regex`, `spark.redaction.string.regex` and
/// `spark.sql.redaction.*`.
class Redactor {
 public:
  /// Uses the default patterns.
  Redactor();
  explicit Redactor(const Settings& settings);

  /// Returns true if `spark.redaction.regex` matches part of `key` or of `value`.
  bool is_secret_setting(std::string_view key, std::string_view value) const;
  /// Like is_secret_setting, but also applies `spark.sql.redaction.options.regex`.
  bool is_secret_option(std::string_view key, std::string_view value) const;

  /// For a plan or an error message. Replaces matches of the string pattern, the values of secret settings, and the
  /// passwords in URLs.
  std::string redact_text(std::string_view text) const;
  /// Like redact_text, but also replaces the values of secret keys in SET, in OPTIONS and in `key = 'value'`. `sql`
  /// need not be valid or complete.
  std::string redact_sql(std::string_view sql) const;
  /// Overwrites those values with `*` byte by byte, so that offsets into `sql` stay valid.
  std::string mask_sql(std::string_view sql) const;

 private:
  friend void check_redaction_pattern(std::string_view key, const std::string& pattern);
  class Pattern;

  /// Returns parts of `sql`, in order.
  std::vector<std::string_view> find_sql_secrets(std::string_view sql) const;

  std::shared_ptr<const Pattern> setting_pattern_;
  std::shared_ptr<const Pattern> option_pattern_;
  /// Null if no string pattern is set.
  std::shared_ptr<const Pattern> string_pattern_;
  std::vector<std::string> secret_values_;
};

}  // namespace tenon
