#pragma once

#include "catalog/catalog_records.hpp"

// The JSON in the `metadata` columns of the catalog file. It has the members of a record that have no column. A
// decoder sets those members, and throws FAILED_ACCESS_CATALOG if the text is malformed.
namespace tenon::warehouse {

std::string encode_metadata(const DatabaseRecord& database);
std::string encode_metadata(const TableRecord& table);
std::string encode_metadata(const FunctionRecord& function);

void decode_metadata(const std::string& json, DatabaseRecord& database);
/// For a table with registered partitions, it sets an empty map.
void decode_metadata(const std::string& json, TableRecord& table);
void decode_metadata(const std::string& json, FunctionRecord& function);

/// The inverses of to_json_string_array and to_json_string_map.
std::vector<std::string> decode_strings(const std::string& json);
TableProperties decode_properties(const std::string& json);

}  // namespace tenon::warehouse
