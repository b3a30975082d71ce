#pragma once

#include <filesystem>
#include <map>

#include "common/settings.hpp"
#include "connectors/delta/log/actions.hpp"

namespace tenon::delta {

/// What the name of a file in `_delta_log` says.
struct LogFileName {
  enum class Kind : std::uint8_t { Commit, Checkpoint, Compaction, Checksum };

  Kind kind;
  /// The first version of a compaction.
  std::int64_t version;
  /// The last version of a compaction, and otherwise `version`.
  std::int64_t end_version;
  /// Above 1 for a multi-part checkpoint.
  std::int64_t part_count = 1;
};

/// Returns nullopt for any other file, such as a temporary one.
std::optional<LogFileName> parse_log_file_name(std::string_view name);

struct LogListing {
  /// Returns nullopt if the log has no commit and no checkpoint.
  std::optional<std::int64_t> find_latest_version() const;
  /// Returns the first version whose snapshot can be loaded.
  std::optional<std::int64_t> find_earliest_version() const;

  /// Ascending.
  std::vector<std::int64_t> commit_versions;
  /// The file names of one complete checkpoint for each version that has one.
  std::map<std::int64_t, std::vector<std::string>> checkpoints;
  /// The first and last versions of each log compaction file, ascending.
  std::vector<std::pair<std::int64_t, std::int64_t>> compactions;
};

/// The result is empty if there is no log.
LogListing list_log(const std::filesystem::path& table_path, const Settings& settings);
/// As list_log, but it may omit the files before the newest checkpoint, which saves requests for a long log in an
/// object store.
LogListing list_log_tail(const std::filesystem::path& table_path, const Settings& settings);
/// Returns whether `table_path` has a log with a commit or a checkpoint.
bool is_delta_table(const std::filesystem::path& table_path, const Settings& settings);

/// Returns nullopt if the commit does not exist.
std::optional<Actions> read_commit(const std::filesystem::path& table_path, std::int64_t version,
                                   const Settings& settings);
/// Reads the commits from `first_version` to `last_version` concurrently. Throws if one does not exist.
std::vector<Actions> read_commits(const std::filesystem::path& table_path, std::int64_t first_version,
                                  std::int64_t last_version, const Settings& settings);

}  // namespace tenon::delta
