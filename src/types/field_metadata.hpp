#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// StructField::metadata: the text of a JSON object, or empty.
namespace tenon {

inline constexpr std::string_view kCommentKey = "comment";

bool has_metadata_key(const std::string& metadata, std::string_view key);
/// Returns nullopt unless `metadata` has a string under `key`.
std::optional<std::string> find_metadata_string(const std::string& metadata, std::string_view key);
/// Returns the JSON text of the value under `key`, or nullopt if there is none.
std::optional<std::string> find_metadata_json(const std::string& metadata, std::string_view key);
/// Returns nullopt unless `metadata` has an integer under `key`.
std::optional<std::int64_t> find_metadata_integer(const std::string& metadata, std::string_view key);
/// Returns the strings in the object under `key`, by their keys.
std::map<std::string, std::string> find_metadata_strings(const std::string& metadata, std::string_view key);

/// These return `metadata` with the entry for `key` replaced, added or removed.
std::string set_metadata_string(const std::string& metadata, std::string_view key, std::string_view value);
std::string set_metadata_strings(const std::string& metadata, std::string_view key,
                                 const std::map<std::string, std::string>& values);
std::string set_metadata_json(const std::string& metadata, std::string_view key, std::string json);
std::string set_metadata_flag(const std::string& metadata, std::string_view key);
std::string remove_metadata_key(const std::string& metadata, std::string_view key);

}  // namespace tenon
