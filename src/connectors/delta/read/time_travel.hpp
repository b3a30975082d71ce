#pragma once

#include "common/options.hpp"
#include "connectors/delta/log/snapshot.hpp"

namespace tenon::delta {

/// Returns the option `name` in microseconds, or nullopt if it is not set.
std::optional<std::int64_t> find_timestamp_option(const Options& options, std::string_view name,
                                                  const Settings& settings);

bool has_time_travel(const Options& options);
/// Returns the snapshot that `versionAsOf` or `timestampAsOf` selects, or else the latest.
SnapshotPtr load_selected_snapshot(const std::filesystem::path& table_path, const Options& options,
                                   const Settings& settings);
/// If `path` does not exist and ends with `@v12` or `@yyyyMMddHHmmssSSS`, moves that suffix to `options`.
void extract_path_suffix(std::filesystem::path& path, Options& options, const Settings& settings);

}  // namespace tenon::delta
