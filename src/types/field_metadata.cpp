#include "types/field_metadata.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <vector>

#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon {
namespace {

simdjson::dom::object parse_metadata(simdjson::dom::parser& parser, const std::string& metadata) {
  simdjson::dom::object object;
  if (parser.parse(metadata.empty() ? std::string("{}") : metadata).get(object) != simdjson::SUCCESS)
    throw_error("INVALID_JSON_DATA_TYPE", "Field metadata must be a JSON object, but is {}.",
                truncate_for_message(metadata));
  return object;
}

std::string quote_json(std::string_view text) {
  simdjson::builder::string_builder builder;
  builder.escape_and_append_with_quotes(text);
  return std::string(builder.view().value());
}

std::string format_entry(std::string_view key, std::string_view json) {
  return fmt::format("{}:{}", quote_json(key), json);
}

/// Removes the entry if `json` is nullopt.
std::string replace_entry(const std::string& metadata, std::string_view key, const std::optional<std::string>& json) {
  simdjson::dom::parser parser;
  std::vector<std::string> entries;
  for (const auto [name, value] : parse_metadata(parser, metadata)) {
    if (name != key) entries.push_back(format_entry(name, simdjson::minify(value)));
  }
  if (json) entries.push_back(format_entry(key, *json));
  return entries.empty() ? "" : "{" + join_strings(entries, ",") + "}";
}

}  // namespace

bool has_metadata_key(const std::string& metadata, std::string_view key) {
  if (!metadata.contains(key)) return false;
  simdjson::dom::parser parser;
  return parse_metadata(parser, metadata)[key].error() == simdjson::SUCCESS;
}

std::optional<std::string> find_metadata_string(const std::string& metadata, std::string_view key) {
  if (!metadata.contains(key)) return std::nullopt;
  simdjson::dom::parser parser;
  std::string_view value;
  if (parse_metadata(parser, metadata)[key].get(value) != simdjson::SUCCESS) return std::nullopt;
  return std::string(value);
}

std::optional<std::string> find_metadata_json(const std::string& metadata, std::string_view key) {
  if (!metadata.contains(key)) return std::nullopt;
  simdjson::dom::parser parser;
  simdjson::dom::element value;
  if (parse_metadata(parser, metadata)[key].get(value) != simdjson::SUCCESS) return std::nullopt;
  return simdjson::minify(value);
}

std::optional<std::int64_t> find_metadata_integer(const std::string& metadata, std::string_view key) {
  if (!metadata.contains(key)) return std::nullopt;
  simdjson::dom::parser parser;
  std::int64_t value = 0;
  if (parse_metadata(parser, metadata)[key].get(value) != simdjson::SUCCESS) return std::nullopt;
  return value;
}

std::map<std::string, std::string> find_metadata_strings(const std::string& metadata, std::string_view key) {
  if (!metadata.contains(key)) return {};
  simdjson::dom::parser parser;
  simdjson::dom::object object;
  if (parse_metadata(parser, metadata)[key].get(object) != simdjson::SUCCESS) return {};
  std::map<std::string, std::string> values;
  for (const auto [name, value] : object) {
    if (std::string_view text; value.get(text) == simdjson::SUCCESS) values.emplace(name, text);
  }
  return values;
}

std::string set_metadata_string(const std::string& metadata, std::string_view key, std::string_view value) {
  return replace_entry(metadata, key, quote_json(value));
}

std::string set_metadata_strings(const std::string& metadata, std::string_view key,
                                 const std::map<std::string, std::string>& values) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : values) entries.push_back(format_entry(name, quote_json(value)));
  return replace_entry(metadata, key, "{" + join_strings(entries, ",") + "}");
}

std::string set_metadata_json(const std::string& metadata, std::string_view key, std::string json) {
  return replace_entry(metadata, key, std::move(json));
}

std::string set_metadata_flag(const std::string& metadata, std::string_view key) {
  return replace_entry(metadata, key, "true");
}

std::string remove_metadata_key(const std::string& metadata, std::string_view key) {
  return metadata.contains(key) ? replace_entry(metadata, key, std::nullopt) : metadata;
}

}  // namespace tenon
