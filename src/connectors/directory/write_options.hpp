#pragma once

#include "common/options.hpp"
#include "common/settings.hpp"

namespace tenon {

/// The options of a write to a directory that do not depend on the format.
struct WriteOptions {
  bool overwrites_dynamically;
  bool writes_success_marker;
  /// Zero for no limit.
  std::size_t max_rows_per_file;
  /// For timestamps in the names of partition directories.
  TimeZone time_zone;
};

/// Each option overrides its setting. Throws for an invalid or a refused value.
WriteOptions parse_write_options(const Options& options, const Settings& settings);
/// Returns `options` with `compression` set from the other options and settings that select the codec of `format`.
Options resolve_compression(std::string_view format, Options options, const Settings& settings);

}  // namespace tenon
