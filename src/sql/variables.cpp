#include "sql/variables.hpp"

#include <algorithm>
#include <vector>

#include "common/errors.hpp"
#include "common/redaction.hpp"
#include "common/strings.hpp"

namespace tenon::sql {
namespace {

/// Values can refer to other variables, so a short text can expand exponentially.
constexpr std::size_t kMaxExpandedBytes = std::size_t{128} << 20;
constexpr std::size_t kMaxReferenceCount = 100'000;

struct VariableReference {
  /// Empty if there is none.
  std::string_view prefix;
  std::string_view name;
};

/// Splits `body`, the text between the braces, into prefix and name.
VariableReference parse_reference(std::string_view body) {
  const auto is_word_character = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  const auto length = static_cast<std::size_t>(std::ranges::find_if_not(body, is_word_character) - body.begin());
  const bool has_prefix = length > 0 && length + 1 < body.size() && body[length] == ':';
  return has_prefix ? VariableReference{body.substr(0, length), body.substr(length + 1)} : VariableReference{{}, body};
}

class VariableExpander {
 public:
  explicit VariableExpander(const Settings& settings) : settings_(settings), redactor_(settings) {}

  void append_expanded(std::string_view text, std::string& out) {
    check_stack_depth();
    for (std::size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
      out += text.substr(0, start);
      text.remove_prefix(start);
      // A name has at least one character, and no white space.
      const std::size_t end = std::min(text.find_first_of("} \t\n\v\f\r", 2), text.size());
      const bool is_reference = end > 2 && end < text.size() && text[end] == '}';
      const std::size_t length = is_reference ? end + 1 : end;
      if (!is_reference || !append_value(text.substr(2, end - 2), out)) out += text.substr(0, length);
      text.remove_prefix(length);
    }
    out += text;
  }

 private:
  /// Returns false if the reference has a prefix that names no source of variables.
  bool append_value(std::string_view body, std::string& out) {
    constexpr std::string_view kSettingPrefixes[] = {"", "spark", "sparkconf", "hivevar", "hiveconf"};
    const auto [prefix, name] = parse_reference(body);
    if (prefix == "env" || prefix == "system") {
      throw_error("UNSUPPORTED_FEATURE.ENVIRONMENT_VARIABLE_SUBSTITUTION",
                  "SQL text cannot read the engine's environment with ${{{}}}. Pass the value as a setting.",
                  truncate_for_message(body));
    }
    if (!std::ranges::contains(kSettingPrefixes, prefix)) return false;
    if (std::ranges::contains(open_references_, body))
      throw_error("INVALID_VARIABLE_SUBSTITUTION", "The value of ${{{}}} refers to itself.",
                  truncate_for_message(body));
    if (++reference_count_ > kMaxReferenceCount || out.size() > kMaxExpandedBytes) {
      throw_error("INVALID_VARIABLE_SUBSTITUTION", "The variables expand to more than {} references or {} bytes.",
                  kMaxReferenceCount, kMaxExpandedBytes);
    }
    open_references_.emplace_back(body);
    append_expanded(get_value(std::string(name)), out);
    open_references_.pop_back();
    return true;
  }

  std::string get_value(const std::string& name) const {
    // SET hivevar:name=value defines `name`.
    const std::string value =
        settings_.get_explicit(name).or_else([&] { return settings_.get_explicit("hivevar:" + name); }).value_or("");
    return redactor_.is_secret_option(name, value) ? std::string(kRedactedText) : value;
  }

  const Settings& settings_;
  Redactor redactor_;
  std::vector<std::string> open_references_;
  std::size_t reference_count_ = 0;
};

}  // namespace

std::string substitute_variables(std::string_view text, const Settings& settings) {
  if (!text.contains("${") || !settings.get_bool("spark.sql.variable.substitute")) return std::string(text);
  std::string expanded;
  VariableExpander(settings).append_expanded(text, expanded);
  return expanded;
}

}  // namespace tenon::sql
