#include <simdjson.h>
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "sql/parser.hpp"
#include "types/user_defined_types.hpp"

namespace tenon {
namespace {

UserClasses parse_user_classes(simdjson::dom::element type) {
  const auto get_member = [&](std::string_view key) { return type[key].is_string() ? std::string(type[key]) : ""; };
  return {get_member("class"), get_member("pyClass"), get_member("serializedClass")};
}

DataType parse_json_type(simdjson::dom::element type) {
  check_stack_depth();
  if (std::string_view name; type.get(name) == simdjson::SUCCESS) return DataType::fromDDL(name);
  const std::string_view kind = type["type"];
  if (kind == "udt") return make_user_defined_type(parse_json_type(type["sqlType"]), parse_user_classes(type));
  if (kind == "array") return DataType::array(parse_json_type(type["elementType"]), bool(type["containsNull"]));
  if (kind == "map")
    return DataType::map(parse_json_type(type["keyType"]), parse_json_type(type["valueType"]),
                         bool(type["valueContainsNull"]));
  if (kind != "struct")
    throw_error("UNSUPPORTED_DATATYPE", "Unsupported data type \"{}\".", truncate_for_message(kind));
  std::vector<StructField> fields;
  for (const simdjson::dom::element field : type["fields"].get_array()) {
    const std::string metadata = field["metadata"].is_object() ? simdjson::minify(field["metadata"].value()) : "{}";
    fields.push_back({std::string(field["name"]), parse_json_type(field["type"]),
                      !field["nullable"].is_bool() || bool(field["nullable"]), metadata == "{}" ? "" : metadata});
  }
  return DataType::structOf(std::move(fields));
}

}  // namespace

DataType DataType::parse(std::string_view text) {
  if (trim_whitespace(text).starts_with('{') || trim_whitespace(text).starts_with('"')) {
    simdjson::dom::parser json;
    try {
      return parse_json_type(json.parse(text.data(), text.size(), true).value());
    } catch (const simdjson::simdjson_error& error) {
      throw_error("INVALID_JSON_DATA_TYPE", "This is not a type in JSON: {}. {}", truncate_for_message(text),
                  error.what());
    }
  }
  if (trim_whitespace(text).empty()) return structOf({});
  sql::Parser parser(text);
  DataType type = parser.parse_type_or_fields();
  parser.expect_end();
  return type;
}

}  // namespace tenon
