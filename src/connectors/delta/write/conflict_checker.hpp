#pragma once

#include <absl/container/flat_hash_set.h>

#include "connectors/delta/write/transaction.hpp"

namespace tenon::delta {

/// The tag of a commit whose only change of the metadata is to the high-water marks of identity columns.
inline constexpr const char* kIdentityUpdateTag = "delta.identity.schemaUpdate";

enum class IsolationLevel : std::uint8_t {
  Serializable,
  /// A concurrent blind append may be ordered after the transaction.
  WriteSerializable,
  /// For a commit that changes no rows.
  SnapshotIsolation,
};

/// What a transaction depends on.
struct ReadSet {
  bool depends_on_files() const { return reads_whole_table || !predicates.empty() || !file_paths.empty(); }

  std::vector<ReadPredicate> predicates{};
  /// Decoded, since writers may encode a path differently.
  absl::flat_hash_set<std::string> file_paths{};
  bool reads_whole_table = false;
  std::optional<std::string> application_id{};
};

/// Decides whether a transaction can follow the commits that were made since its snapshot.
struct ConflictChecker {
  /// Throws Delta's error for a conflict with `winner`, the commit `version`. `protocol` is the table's before it.
  void check(const Actions& winner, std::int64_t version, const Protocol& protocol) const;

  const std::filesystem::path& table_path;
  const ReadSet& reads;
  const Actions& actions;
  IsolationLevel isolation_level;
};

}  // namespace tenon::delta
