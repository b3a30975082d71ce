#pragma once

#include <span>

#include "common/settings.hpp"
#include "vector/vector.hpp"

// The values in directory names of the form `column=value`. A `raw_value` is still escaped.
namespace tenon {

/// Replaces each character that Hive escapes with %XX.
std::string escape_path_name(std::string_view text);
/// Decodes each %XX. The bytes are UTF-8 if they are valid as that, and otherwise Latin-1, as in Hive.
std::string unescape_path_name(std::string_view name);

/// Returns the type that Spark infers for a partition column.
DataType infer_partition_type(std::span<const std::string> raw_values, const Settings& settings);
/// Returns that type if every value converts back to the same text, and otherwise STRING.
DataType infer_lossless_partition_type(std::span<const std::string> raw_values, const Settings& settings);
/// Returns one row for each raw value. Throws INVALID_PARTITION_VALUE for one that does not have the column's type.
Vector parse_partition_values(std::span<const std::string> raw_values, const StructField& column,
                              const Settings& settings);

/// Returns the directory name for one value of a partition column.
std::string format_partition_directory(const std::string& column, const Vector& values, std::size_t row,
                                       const TimeZone& zone);
/// The same with timestamps in UTC, but no value other than the empty string has the name of NULL. Throws for a value
/// that is not valid UTF-8.
std::string format_exact_partition_directory(const std::string& column, const Vector& values, std::size_t row);

}  // namespace tenon
