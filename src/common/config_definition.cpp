#include "common/config_definition.hpp"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <utility>

#include "common/byte_size.hpp"
#include "common/number_parsing.hpp"
#include "common/strings.hpp"

namespace tenon {
namespace {

std::optional<std::string> match_allowed_value(std::string_view allowed_values, std::string_view value) {
  for (const std::string_view allowed : absl::StrSplit(allowed_values, ' ')) {
    if (equals_ignoring_case(allowed, value)) return std::string(allowed);
  }
  return std::nullopt;
}

/// Spark accepts a negative size, which disables a threshold.
std::optional<std::string> normalize_byte_size(std::string_view value) {
  const std::string sign = value.starts_with('-') ? "-" : "";
  return parse_byte_size(value.substr(sign.size())).transform([&](std::size_t byte_count) {
    return sign + std::to_string(byte_count);
  });
}

bool is_duration(std::string_view value) {
  const std::size_t unit_start = std::min(value.find_first_not_of("-0123456789"), value.size());
  return parse_integer(value.substr(0, unit_start)) &&
         (unit_start == value.size() || match_allowed_value("us ms s m min h d", value.substr(unit_start)));
}

}  // namespace

std::optional<std::string> normalize_config_value(const ConfigDefinition& definition, std::string_view value) {
  const std::string_view text = trim_whitespace(value);
  const auto accept_if = [&](bool is_valid) { return is_valid ? std::optional(std::string(text)) : std::nullopt; };
  switch (definition.type) {
    case ConfigType::Boolean: return match_allowed_value("true false", text);
    case ConfigType::Integer: return accept_if(parse_integer(text).has_value());
    case ConfigType::PositiveInteger: return accept_if(parse_integer(text).value_or(0) > 0);
    case ConfigType::Double: return accept_if(parse_floating<double>(text).has_value());
    case ConfigType::ByteSize: return normalize_byte_size(text);
    case ConfigType::Duration: return accept_if(is_duration(text));
    case ConfigType::Enum: return match_allowed_value(definition.allowed_values, text);
    case ConfigType::String: return std::string(value);
  }
  std::unreachable();
}

std::string describe_valid_values(const ConfigDefinition& definition) {
  switch (definition.type) {
    case ConfigType::Boolean: return "true or false";
    case ConfigType::Integer: return "an integer";
    case ConfigType::PositiveInteger: return "a positive integer";
    case ConfigType::Double: return "a number";
    case ConfigType::ByteSize: return "a size, such as 512m or 2g";
    case ConfigType::Duration: return "a duration, such as 100ms or 30s";
    case ConfigType::Enum: return "one of " + absl::StrReplaceAll(definition.allowed_values, {{" ", ", "}});
    case ConfigType::String: return "a string";
  }
  std::unreachable();
}

bool is_supported_value(const ConfigDefinition& definition, std::string_view value) {
  if (definition.support != ConfigSupport::Refused) return true;
  return definition.default_value &&
         normalize_config_value(definition, value) == normalize_config_value(definition, *definition.default_value);
}

}  // namespace tenon
