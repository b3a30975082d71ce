#include "connectors/delta/write/conflict_checker.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "connectors/delta/write/protocol_upgrades.hpp"

namespace tenon::delta {
namespace {

/// The checks against one winning commit.
class CommitComparison {
 public:
  CommitComparison(const ConflictChecker& transaction, const Actions& winner, std::int64_t version)
      : transaction_(transaction),
        winner_(winner),
        info_(winner.commit_info.value_or(CommitInfo{})),
        version_(version) {}

  void check_protocol(const Protocol& old_protocol) const {
    if (version_ == 0) throw_conflict("DELTA_PROTOCOL_CHANGED.WRITE_TO_EMPTY_DIRECTORY", "created it");
    if (!winner_.protocol) return;
    // That feature changes what the data files, which are already written, must contain.
    const bool changes_files =
        std::ranges::contains(subtract_features(*winner_.protocol, old_protocol), "materializePartitionColumns");
    if (transaction_.actions.protocol || changes_files || !subtract_features(old_protocol, *winner_.protocol).empty())
      throw_conflict("DELTA_PROTOCOL_CHANGED.CONFLICTING_COMMIT", "changed its protocol");
    check_writable(*winner_.protocol, {}, transaction_.table_path.native());
  }

  void check_metadata() const {
    const auto tag = info_.tags.find(kIdentityUpdateTag);
    const bool only_updates_identities = tag != info_.tags.end() && tag->second == "true";
    if (winner_.metadata && (!only_updates_identities || transaction_.actions.metadata))
      throw_conflict("DELTA_METADATA_CHANGED", "changed its metadata");
    for (const DomainMetadata& domain : transaction_.actions.domains) {
      if (std::ranges::contains(winner_.domains, domain.domain, &DomainMetadata::domain))
        throw_conflict("DELTA_CONFLICTING_METADATA_DOMAIN", "changed its metadata domain " + domain.domain);
    }
    const std::optional<std::string>& application_id = transaction_.reads.application_id;
    if (application_id && std::ranges::contains(winner_.transactions, *application_id, &SetTransaction::app_id))
      throw_conflict("DELTA_CONCURRENT_TRANSACTION", "has the same txnAppId");
  }

  void check_added_files() const {
    const IsolationLevel level = transaction_.isolation_level;
    if (winner_.adds.empty() || level == IsolationLevel::SnapshotIsolation) return;
    if (level == IsolationLevel::WriteSerializable && info_.is_blind_append == true && !transaction_.actions.metadata)
      return;
    const auto matches_added_files = [&](const ReadPredicate& predicate) { return predicate(winner_.adds); };
    if (transaction_.reads.reads_whole_table || std::ranges::any_of(transaction_.reads.predicates, matches_added_files))
      throw_file_conflict("DELTA_CONCURRENT_APPEND", "added data that this operation should have read",
                          winner_.adds[0].partition_values);
  }

  void check_removed_files() const {
    if (winner_.removes.empty()) return;
    absl::flat_hash_set<std::string> removed_paths;
    for (const RemoveFile& file : winner_.removes) {
      const std::string path = decode_percent_escapes(file.path);
      if (transaction_.reads.reads_whole_table || transaction_.reads.file_paths.contains(path))
        throw_file_conflict("DELTA_CONCURRENT_DELETE_READ", "deleted data that this operation has read",
                            file.partition_values);
      removed_paths.insert(path);
    }
    for (const RemoveFile& file : transaction_.actions.removes) {
      if (removed_paths.contains(decode_percent_escapes(file.path)))
        throw_file_conflict("DELTA_CONCURRENT_DELETE_DELETE", "deleted data that this operation deletes too",
                            file.partition_values);
    }
  }

 private:
  [[noreturn]] void throw_conflict(std::string_view condition, std::string_view reason) const {
    throw_error(condition,
                "Transaction conflict detected in the table {}: a concurrent {} (version {}) {}. Retry the operation.",
                transaction_.table_path.native(), info_.operation.value_or("operation"), version_, reason);
  }

  [[noreturn]] void throw_file_conflict(std::string_view condition, std::string_view reason,
                                        const PartitionValues& partition) const {
    if (partition.empty()) throw_conflict(fmt::format("{}.WITHOUT_HINT", condition), reason);
    std::vector<std::string> values;
    for (const auto& [name, value] : partition) values.push_back(name + "=" + value.value_or("null"));
    throw_conflict(fmt::format("{}.WITH_PARTITION_HINT", condition),
                   fmt::format("{}, and changed the partition [{}]", reason, join_strings(values, ", ")));
  }

  const ConflictChecker& transaction_;
  const Actions& winner_;
  CommitInfo info_;
  std::int64_t version_;
};

}  // namespace

void ConflictChecker::check(const Actions& winner, std::int64_t version, const Protocol& protocol) const {
  const CommitComparison comparison(*this, winner, version);
  comparison.check_protocol(protocol);
  comparison.check_metadata();
  comparison.check_added_files();
  comparison.check_removed_files();
}

}  // namespace tenon::delta
