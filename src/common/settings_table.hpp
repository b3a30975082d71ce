#pragma once

#include <span>

#include "common/config_definition.hpp"

namespace tenon {

/// Sorted by name.
std::span<const ConfigDefinition> get_setting_definitions();
/// Returns null if neither Spark SQL nor Tenon defines `key`.
const ConfigDefinition* find_setting_definition(std::string_view key);
/// Returns whether Spark reads `key` only at startup.
bool is_static_setting(std::string_view key);

}  // namespace tenon
