#include "connectors/delta/write/commit_loop.hpp"

#include <algorithm>
#include <thread>

#include "common/clock.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "connectors/delta/log/log_listing.hpp"
#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/write/commit_file.hpp"
#include "connectors/delta/write/row_tracking.hpp"
#include "connectors/delta/write/table_properties.hpp"
#include "runtime/task_context.hpp"
#include "runtime/task_scheduler.hpp"

namespace tenon::delta {
namespace {

/// S3 refuses a conditional put while another is in flight, which may itself fail.
constexpr int kMaxInvisibleWinnerCount = 100;
constexpr std::chrono::milliseconds kInvisibleWinnerDelay{50};

IsolationLevel choose_isolation_level(const Actions& actions, const Metadata& metadata) {
  const bool only_has_files =
      !actions.metadata && !actions.protocol && actions.transactions.empty() && actions.domains.empty();
  if (only_has_files && std::ranges::none_of(actions.adds, &AddFile::data_change) &&
      std::ranges::none_of(actions.removes, &RemoveFile::data_change))
    return IsolationLevel::SnapshotIsolation;
  const bool is_write_serializable =
      equals_ignoring_case(metadata.find_property("delta.isolationLevel").value_or(""), "WriteSerializable");
  return is_write_serializable ? IsolationLevel::WriteSerializable : IsolationLevel::Serializable;
}

std::string get_isolation_level_name(IsolationLevel level) {
  if (level == IsolationLevel::SnapshotIsolation) return "SnapshotIsolation";
  return level == IsolationLevel::Serializable ? "Serializable" : "WriteSerializable";
}

class CommitLoop {
 public:
  CommitLoop(const PendingCommit& commit, Actions actions)
      : commit_(commit),
        actions_(std::move(actions)),
        checker_{commit.table_path, commit.reads, actions_, choose_isolation_level(actions_, commit.table.metadata)},
        info_(actions_.commit_info.value()) {
    info_.isolation_level = get_isolation_level_name(checker_.isolation_level);
    info_.is_blind_append =
        !commit.reads.depends_on_files() && actions_.removes.empty() && actions_.change_files.empty();
    if (!commit.snapshot) return;
    info_.read_version = commit.snapshot->get_version();
    version_ = commit.snapshot->get_version() + 1;
    previous_protocol_ = commit.snapshot->get_protocol();
    if (const auto found = commit.snapshot->get_domains().find(kRowTrackingDomain);
        found != commit.snapshot->get_domains().end())
      row_tracking_domain_ = found->second;
  }

  std::int64_t run() {
    const std::int64_t max_attempt_count = commit_.settings.get_int("spark.databricks.delta.maxCommitAttempts");
    int invisible_winner_count = 0;
    for (std::int64_t attempt = 0; attempt <= max_attempt_count && invisible_winner_count < kMaxInvisibleWinnerCount;
         ++attempt) {
      check_cancelled();
      if (try_write_commit(commit_.table_path, version_, format_commit(), commit_.data_files)) return version_;
      if (follow_winners()) continue;
      ++invisible_winner_count;
      const ScopedBlockingRegion blocking;
      std::this_thread::sleep_for(kInvisibleWinnerDelay);
    }
    throw_error("DELTA_MAX_COMMIT_RETRIES_EXCEEDED",
                "Other writers of the table {} took each version that this commit tried, up to {}.",
                commit_.table_path.native(), version_);
  }

 private:
  /// Checks the commits from `version_` on, and moves it past them. Returns false if there is none.
  bool follow_winners() {
    const std::int64_t first_version = version_;
    while (const std::optional<Actions> winner = read_commit(commit_.table_path, version_, commit_.settings)) {
      checker_.check(*winner, version_, previous_protocol_);
      if (winner->protocol) previous_protocol_ = *winner->protocol;
      const auto domain = std::ranges::find(winner->domains, kRowTrackingDomain, &DomainMetadata::domain);
      if (domain != winner->domains.end()) row_tracking_domain_ = *domain;
      ++version_;
    }
    return version_ > first_version;
  }

  std::string format_commit() {
    info_.timestamp = get_current_millis();
    set_in_commit_timestamp();
    if (!assigns_row_ids(actions_.protocol.value_or(previous_protocol_), commit_.table.metadata))
      return format_actions(actions_);
    Actions with_row_ids = actions_;
    assign_row_ids(with_row_ids, row_tracking_domain_, version_);
    return format_actions(with_row_ids);
  }

  std::int64_t read_previous_commit_time() const {
    const std::optional<Actions> previous = read_commit(commit_.table_path, version_ - 1, commit_.settings);
    if (previous && previous->commit_info && previous->commit_info->in_commit_timestamp)
      return *previous->commit_info->in_commit_timestamp;
    const auto file_version = get_file_version(get_commit_path(commit_.table_path, version_ - 1), commit_.settings);
    return file_version ? get_modification_micros(*file_version) / 1000 : 0;
  }

  void set_in_commit_timestamp() {
    const bool is_enabled = commit_.table.metadata.is_enabled(kInCommitTimestampsProperty);
    const std::int64_t now = info_.timestamp.value();
    const std::int64_t timestamp = is_enabled && version_ > 0 ? std::max(now, read_previous_commit_time() + 1) : now;
    if (is_enabled) info_.in_commit_timestamp = timestamp;
    if (!actions_.metadata || !commit_.snapshot) return;

    // These two properties tell readers which commits have the timestamps.
    const Metadata& old_metadata = commit_.snapshot->get_metadata();
    const auto set_enablement = [&](const std::string& key, std::int64_t value) {
      const std::optional<std::string> text = old_metadata.is_enabled(kInCommitTimestampsProperty)
                                                  ? old_metadata.find_property(key)
                                                  : std::to_string(value);
      actions_.metadata->configuration.erase(key);
      if (is_enabled && text) actions_.metadata->configuration[key] = *text;
    };
    set_enablement("delta.inCommitTimestampEnablementVersion", version_);
    set_enablement("delta.inCommitTimestampEnablementTimestamp", timestamp);
  }

  const PendingCommit& commit_;
  Actions actions_;
  ConflictChecker checker_;
  CommitInfo& info_;
  /// The version to try. The next two members are as of the one before it.
  std::int64_t version_ = 0;
  Protocol previous_protocol_;
  std::optional<DomainMetadata> row_tracking_domain_;
};

}  // namespace

std::int64_t commit_with_retries(const PendingCommit& commit, Actions actions) {
  return CommitLoop(commit, std::move(actions)).run();
}

}  // namespace tenon::delta
