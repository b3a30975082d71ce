#include "common/options.hpp"

#include "common/errors.hpp"
#include "common/number_parsing.hpp"
#include "common/strings.hpp"

namespace tenon {

Options::Options(const std::map<std::string, std::string>& values) {
  for (const auto& [name, value] : values) set(name, value);
}

void Options::set(std::string_view name, std::string value) { values_[to_ascii_lower(name)] = std::move(value); }

std::optional<std::string> Options::get_string(std::string_view name) const {
  const auto found = values_.find(to_ascii_lower(name));
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

bool Options::get_bool(std::string_view name, bool default_value) const {
  const std::string value =
      to_ascii_lower(trim_whitespace(get_string(name).value_or(default_value ? "true" : "false")));
  if (value != "true" && value != "false") throw_invalid_value(name, "true or false");
  return value == "true";
}

std::int64_t Options::get_int(std::string_view name, std::int64_t default_value) const {
  const std::optional<std::string> text = get_string(name);
  const std::optional<std::int64_t> value = text ? parse_integer(trim_whitespace(*text)) : default_value;
  if (!value) throw_invalid_value(name, "an integer");
  return *value;
}

char Options::get_char(std::string_view name, char default_value) const {
  const std::string value = get_string(name).value_or(std::string(1, default_value));
  if (value.size() > 1) throw_invalid_value(name, "one ASCII character");
  return value[0];
}

void Options::validate(std::span<const ConfigDefinition> definitions) const {
  for (const ConfigDefinition& definition : definitions) {
    const std::optional<std::string> value = get_string(definition.name);
    if (!value) continue;
    if (!normalize_config_value(definition, *value))
      throw_invalid_value(definition.name, describe_valid_values(definition));
    if (!is_supported_value(definition, *value)) {
      throw_error("UNSUPPORTED_FEATURE.OPTION", "The value '{}' of the option `{}` is not supported.",
                  truncate_for_message(*value), definition.name);
    }
  }
}

void Options::throw_invalid_value(std::string_view name, std::string_view expected) const {
  throw_error("INVALID_OPTIONS", "The option `{}` is '{}'. It should be {}.", name,
              truncate_for_message(get_string(name).value_or("")), expected);
}

}  // namespace tenon
