#pragma once

#include <mutex>

#include "connectors/delta/log/checkpoint_reader.hpp"
#include "connectors/delta/log/log_listing.hpp"
#include "filesystem/storage.hpp"

namespace tenon::delta {

/// The file actions of a checkpoint and of the commits after it, which are read and reconciled on first use.
/// Thread-safe.
class LazyFileActions {
 public:
  /// `checkpoint_paths` may be empty.
  explicit LazyFileActions(std::vector<std::filesystem::path> checkpoint_paths);
  /// The actions of `previous` and then those of `commits`. It copies no file list.
  LazyFileActions(const LazyFileActions& previous, std::vector<FileActions> commits);

  const FileActions& get(const Settings& settings) const;
  /// Returns true if `get` may still read the checkpoint.
  bool needs_checkpoint() const;

 private:
  using FileActionsPtr = std::shared_ptr<const FileActions>;

  /// Held while `get` computes its result.
  mutable std::mutex load_mutex_;
  /// Guards the members below.
  mutable std::mutex mutex_;
  mutable std::vector<std::filesystem::path> checkpoint_paths_;
  /// Reconciled actions. Null if there are `checkpoint_paths_`.
  mutable FileActionsPtr base_;
  mutable std::vector<FileActionsPtr> pending_commits_;
};

/// A log file as it was when it was read.
struct LogSource {
  std::string path;
  /// The last table version that it covers.
  std::int64_t table_version;
  /// In an object store, only the last file of a replay has it.
  std::optional<FileVersion> file_version{};
  /// Only a small JSON file has it.
  std::optional<std::size_t> content_hash{};
};

/// The result of applying a table's log up to one version.
struct LogReplay {
  std::int64_t version = -1;
  /// Of the newest checkpoint up to `version`.
  std::int64_t checkpoint_version = -1;
  /// Of the checkpoint that the replay started from.
  std::int64_t base_version = -1;
  std::optional<Protocol> protocol{};
  std::optional<Metadata> metadata{};
  std::map<std::string, SetTransaction> transactions{};
  std::map<std::string, DomainMetadata> domains{};
  std::shared_ptr<const LazyFileActions> files{};
  /// The files from `checkpoint_version` on that were read, in order.
  std::vector<LogSource> sources{};
  /// The size of all files that were read, which is proportional to the memory of the replay.
  std::size_t log_byte_count = 0;
};

using LogReplayPtr = std::shared_ptr<const LogReplay>;

/// Returns the replay up to `version`. If the files that `cached` has read are unchanged, it reads only later ones, and
/// it may return `cached` itself, which may be null.
LogReplayPtr replay_log(const std::filesystem::path& table_path, const LogListing& listing, std::int64_t version,
                        const LogReplayPtr& cached, const Settings& settings);

}  // namespace tenon::delta
