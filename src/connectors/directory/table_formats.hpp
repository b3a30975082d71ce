#pragma once

#include "filesystem/directory_tree.hpp"

// Directories whose content is defined by a transaction log, so that a plain listing is not the table.
namespace tenon {

/// Throws UNSUPPORTED_FEATURE.TABLE_FORMAT if `path` is, or is inside, a Delta, Iceberg or Hudi table or the output of
/// a streaming query. `path` need not exist.
void check_writable_path(const std::filesystem::path& path, const Settings& settings);

/// Throws UNSUPPORTED_FEATURE.TABLE_FORMAT if one of the normalized `directories` is, or is inside, a Delta, Iceberg or
/// Hudi table. The table's own metadata directory may be read.
void check_readable_directories(const std::set<std::string>& directories, DirectoryTree& tree);

/// Returns the names of the files that a streaming query has committed to `directory`, or nullopt if it has no
/// `_spark_metadata` log.
std::optional<std::set<std::string>> read_streaming_sink_log(const std::filesystem::path& directory,
                                                             DirectoryTree& tree, const Settings& settings);

}  // namespace tenon
