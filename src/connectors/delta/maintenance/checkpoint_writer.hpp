#pragma once

#include "connectors/delta/log/snapshot.hpp"

namespace tenon::delta {

/// Writes the checkpoint of `snapshot` as one Parquet file, and then `_last_checkpoint`. It follows the V2 spec if the
/// table's checkpoint policy is `v2`.
void write_checkpoint(const Snapshot& snapshot, const Settings& settings);

/// Removes the log files that only the versions before the table's log retention period need.
void remove_expired_log_files(const Snapshot& snapshot, const Settings& settings);

}  // namespace tenon::delta
