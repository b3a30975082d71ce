#include "common/json_object.hpp"

#include "common/json_string.hpp"

namespace tenon {

JsonObject& JsonObject::add_json(std::string_view key, std::string_view json) {
  if (!members_.empty()) members_ += ',';
  append_json_string(members_, key);
  members_.append(":").append(json);
  return *this;
}

JsonObject& JsonObject::add_string(std::string_view key, std::optional<std::string_view> value) {
  return value ? add_json(key, to_json_string(*value)) : *this;
}

JsonObject& JsonObject::add_integer(std::string_view key, std::optional<std::int64_t> value) {
  return value ? add_json(key, std::to_string(*value)) : *this;
}

std::string to_json_string_map(const std::map<std::string, std::string>& values) {
  JsonObject object;
  for (const auto& [key, value] : values) object.add_string(key, value);
  return object.to_json();
}

}  // namespace tenon
