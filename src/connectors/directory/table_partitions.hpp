#pragma once

#include <filesystem>

#include "catalog/table_definition.hpp"
#include "common/settings.hpp"
#include "vector/vector.hpp"

// The partitions of a table of plain files, whose last columns are its partition columns.
namespace tenon {

using TablePartitions = std::map<PartitionValues, TablePartition>;

std::vector<std::string> get_partition_column_names(const TableDefinition& definition);
/// Returns the text that PartitionValues has for the one row of `value`.
std::string format_partition_value(const Vector& value, const Settings& settings);
/// Returns a relative path such as `year=2024/month=2`, for `values` of the first partition columns.
std::string format_partition_name(const TableDefinition& definition, const PartitionValues& values);
/// Returns the normalized directory that a new partition has.
std::string get_default_partition_location(const TableDefinition& definition, const PartitionValues& values);
/// Returns nullopt unless the relative `directory` has one `column=value` for each partition column, in their order.
std::optional<PartitionValues> parse_partition_name(const TableDefinition& definition,
                                                    const std::filesystem::path& directory, const Settings& settings);

/// Lists the partition directories under the table's location, whether or not they are registered.
TablePartitions discover_partitions(const TableDefinition& definition, const Settings& settings);

}  // namespace tenon
