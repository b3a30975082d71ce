#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/json_text.hpp"

namespace tenon {

/// Builds the text of a JSON object, with its members in the order in which they are added.
class JsonObject {
 public:
  JsonObject& add_json(std::string_view key, std::string_view json);
  JsonObject& add_bool(std::string_view key, bool value) { return add_json(key, value ? "true" : "false"); }
  // These two add nothing for nullopt.
  JsonObject& add_string(std::string_view key, std::optional<std::string_view> value);
  JsonObject& add_integer(std::string_view key, std::optional<std::int64_t> value);

  std::string to_json() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

std::string to_json_string_map(const std::map<std::string, std::string>& values);

}  // namespace tenon
