#pragma once

#include "connectors/data_files/uncommitted_files.hpp"
#include "connectors/delta/write/conflict_checker.hpp"
#include "connectors/delta/write/metadata_update.hpp"

namespace tenon::delta {

/// A finished transaction. The members outlive it.
struct PendingCommit {
  const std::filesystem::path& table_path;
  /// Null for a new table.
  const Snapshot* snapshot;
  /// With the transaction's changes.
  const TableState& table;
  const ReadSet& reads;
  UncommittedFiles& data_files;
  const Settings& settings;
};

/// Commits `actions` as the first free version, which it returns. It completes their `commit_info`, and adds what
/// depends on that version: in-commit timestamps and row ids. Throws if a concurrent commit conflicts.
std::int64_t commit_with_retries(const PendingCommit& commit, Actions actions);

}  // namespace tenon::delta
