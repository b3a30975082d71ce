#pragma once

#include <set>

#include "connectors/directory/partition_values.hpp"

namespace tenon {

/// The partition columns that the names of a directory and of its ancestors give.
struct PartitionPath {
  std::string directory;
  /// Where the table's root would be.
  std::string base_path;
  std::vector<std::string> column_names{};
  std::vector<std::string> raw_values{};
};

/// Collects `column=value` names from the normalized `directory` upwards, until one of `base_paths`. Any other name
/// above a partition directory also ends the search, unless `skips_other_names` is set.
PartitionPath parse_partition_path(const std::string& directory, const std::set<std::string, std::less<>>& base_paths,
                                   bool skips_other_names);

/// Throws CONFLICTING_DIRECTORY_STRUCTURES unless all of `paths` have one base path.
void check_single_base_path(std::span<const PartitionPath> paths);

struct PartitionColumns {
  StructType schema;
  /// For each column, one row for each directory.
  std::vector<Vector> values;
};

/// Throws CONFLICTING_PARTITION_COLUMN_NAMES unless all of `paths` have the same columns. A column of `user_schema`
/// keeps its name and its type.
PartitionColumns resolve_partition_columns(std::span<const PartitionPath> paths, const StructType& user_schema,
                                           bool is_lossless, const Settings& settings);

}  // namespace tenon
