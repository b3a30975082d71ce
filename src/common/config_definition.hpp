#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tenon {

enum class ConfigType : std::uint8_t { Boolean, Integer, PositiveInteger, Double, ByteSize, Duration, Enum, String };

enum class ConfigSupport : std::uint8_t {
  /// Tenon, or the client library that reads the value, implements it.
  Honored,
  /// It cannot change a result, so every valid value is accepted.
  NoEffect,
  /// It can change a result and is not implemented, so only the default value is accepted.
  Refused,
};

/// Declares one session setting, or one option of a reader or a writer.
struct ConfigDefinition {
  std::string_view name;
  ConfigType type;
  ConfigSupport support;
  std::optional<std::string_view> default_value = std::nullopt;
  /// For ConfigType::Enum, separated by spaces. They match in any letter case.
  std::string_view allowed_values{};
};

/// Returns the canonical text of `value` (`true` for ` TRUE`, a byte count for `1k`, the declared spelling of an enum
/// value), or nullopt if it does not have the type of `definition`.
std::optional<std::string> normalize_config_value(const ConfigDefinition& definition, std::string_view value);
/// Completes the sentence "It should be ...".
std::string describe_valid_values(const ConfigDefinition& definition);
/// Returns false if `definition` is refused and `value` differs from its default.
bool is_supported_value(const ConfigDefinition& definition, std::string_view value);

}  // namespace tenon
