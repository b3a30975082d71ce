#include "connectors/directory/partition_discovery.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "filesystem/directory_tree.hpp"

namespace tenon {

PartitionPath parse_partition_path(const std::string& directory, const std::set<std::string, std::less<>>& base_paths,
                                   bool skips_other_names) {
  PartitionPath path{.directory = directory, .base_path = directory};
  for (std::string_view current = directory; !current.empty() && !base_paths.contains(current);
       current = get_parent_path(current)) {
    const std::string_view name = get_file_name(current);
    const std::size_t equals = name.find('=');
    if (equals == std::string_view::npos) {
      if (path.column_names.empty() || skips_other_names) continue;
      break;
    }
    if (equals == 0)
      throw_error("EMPTY_PARTITION_COLUMN_NAME", "The partition directory {} has an empty column name.", current);
    path.column_names.insert(path.column_names.begin(), unescape_path_name(name.substr(0, equals)));
    path.raw_values.emplace(path.raw_values.begin(), name.substr(equals + 1));
    path.base_path = get_parent_path(current);
  }
  return path;
}

void check_single_base_path(std::span<const PartitionPath> paths) {
  for (const PartitionPath& path : paths) {
    if (equals_ignoring_case(path.base_path, paths[0].base_path)) continue;
    throw_error("CONFLICTING_DIRECTORY_STRUCTURES",
                "The partitioned files have different root directories: {} and {}. If the paths are partitions of one "
                "table, set the option `basePath` to its root. Otherwise read them separately.",
                paths[0].base_path, path.base_path);
  }
}

PartitionColumns resolve_partition_columns(std::span<const PartitionPath> paths, const StructType& user_schema,
                                           bool is_lossless, const Settings& settings) {
  PartitionColumns columns;
  if (paths.empty()) return columns;
  const auto is_same_name = [&](const std::string& left, const std::string& right) {
    return settings.is_same_name(left, right);
  };
  const std::vector<std::string>& names = paths[0].column_names;
  for (const PartitionPath& path : paths) {
    if (std::ranges::equal(names, path.column_names, is_same_name)) continue;
    throw_error("CONFLICTING_PARTITION_COLUMN_NAMES", "{} has the partition columns [{}], but {} has [{}].",
                paths[0].directory, join_strings(names, ", "), path.directory, join_strings(path.column_names, ", "));
  }
  for (std::size_t column = 0; column < names.size(); ++column) {
    std::vector<std::string> raw_values;
    for (const PartitionPath& path : paths) raw_values.push_back(path.raw_values[column]);
    StructField field{names[column]};
    const auto declared = std::ranges::find_if(
        user_schema.fields, [&](const StructField& candidate) { return is_same_name(candidate.name, field.name); });
    if (declared != user_schema.fields.end()) {
      field = *declared;
      field.nullable = true;
    } else if (is_lossless) {
      field.dataType = infer_lossless_partition_type(raw_values, settings);
    } else {
      field.dataType = infer_partition_type(raw_values, settings);
    }
    columns.values.push_back(parse_partition_values(raw_values, field, settings));
    columns.schema.fields.push_back(std::move(field));
  }
  return columns;
}

}  // namespace tenon
