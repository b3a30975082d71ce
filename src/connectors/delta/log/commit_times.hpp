#pragma once

#include "connectors/delta/log/snapshot.hpp"

// The time of a commit, in milliseconds: its in-commit timestamp, or else the modification time of its file.
namespace tenon::delta {

struct CommitTime {
  std::int64_t version;
  std::int64_t millis;
};

/// Returns the time of each commit from `first_version` to `last_version` that the log still has, in ascending order.
/// Modification times are adjusted to increase strictly. `latest` is the table's latest snapshot.
std::vector<CommitTime> get_commit_times(const Snapshot& latest, std::int64_t first_version, std::int64_t last_version,
                                         const Settings& settings);

/// Returns the last version that was committed at or before `micros`, for time travel. Throws if that is before the
/// earliest version that can be loaded, or after the latest commit unless `allows_future`.
std::int64_t find_version_at(const Snapshot& latest, std::int64_t micros, bool allows_future, const Settings& settings);
/// Returns the first version that was committed at or after `micros`, or else the one after the latest.
std::int64_t find_version_from(const Snapshot& latest, std::int64_t micros, const Settings& settings);
/// Throws the error for a time `micros` that is after the latest commit.
[[noreturn]] void throw_future_time(const Snapshot& latest, std::int64_t micros, const Settings& settings);

}  // namespace tenon::delta
