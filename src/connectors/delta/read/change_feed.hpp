#pragma once

#include "catalog/table_provider.hpp"
#include "common/options.hpp"
#include "connectors/delta/log/snapshot.hpp"

namespace tenon::delta {

/// The commits whose changes a reader's options select.
struct ChangeRange {
  std::int64_t first_version = 0;
  /// Nullopt for the latest version when a query runs.
  std::optional<std::int64_t> last_version{};
  /// The table's columns, with their metadata.
  StructType schema{};
  std::int64_t schema_version = 0;
};

bool reads_change_feed(const Options& options);
/// Resolves `startingVersion`, `endingVersion` and the timestamps in place of them.
ChangeRange resolve_change_range(const Snapshot& latest, const Options& options, const Settings& settings);
/// Returns the changed rows, with `_change_type`, `_commit_version` and `_commit_timestamp`.
TableProviderPtr open_change_feed(const Snapshot& latest, const ChangeRange& range, const Options& options,
                                  const Settings& settings);

}  // namespace tenon::delta
