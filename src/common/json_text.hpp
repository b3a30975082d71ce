#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

// Builds small JSON texts.
namespace tenon {

/// A JSON object. Each value is JSON text.
using JsonMembers = std::map<std::string, std::string>;

std::string to_json_string(std::string_view text);
std::string to_json_object(const JsonMembers& members);
/// Each element is JSON text.
std::string to_json_array(const std::vector<std::string>& elements);
std::string to_json_string_array(const std::vector<std::string>& strings);
inline std::string to_json_boolean(bool value) { return value ? "true" : "false"; }

}  // namespace tenon
