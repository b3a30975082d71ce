#pragma once

#include "connectors/delta/log/snapshot.hpp"

namespace tenon {
class FileSystem;
}

namespace tenon::delta {

/// A file or an empty directory that no version within the retention period needs.
struct ExpiredEntry {
  /// Relative to the table.
  std::string path;
  bool is_directory = false;
  std::int64_t size = 0;
  std::int64_t modification_time = 0;
};

struct VacuumPlan {
  /// Sorted by path.
  std::vector<ExpiredEntry> entries{};
  /// The number of directories that were listed.
  std::size_t directory_count = 0;
};

/// Lists the entries of the table's directory that were last modified or referenced before `expiration_time`, in
/// milliseconds. With `is_lite`, only the files that the log mentions.
VacuumPlan plan_vacuum(const Snapshot& snapshot, std::int64_t expiration_time, bool is_lite, FileSystem& file_system,
                       const Settings& settings);

/// Removes the entries that `snapshot` references, or has a tombstone for that is not before `expiration_time`.
void exclude_referenced_files(std::vector<ExpiredEntry>& entries, const Snapshot& snapshot,
                              std::int64_t expiration_time, const Settings& settings);

}  // namespace tenon::delta
