#pragma once

#include <absl/functional/function_ref.h>

#include "filesystem/file_system.hpp"

// The files by which a table's directory shows the state of a commit, and the checks that readers make on them.
namespace tenon {

inline constexpr std::string_view kSuccessMarkerName = "_SUCCESS";
/// Exists while a commit that takes several steps is in progress, and after a crash in one.
inline constexpr std::string_view kCommitJournalName = "_TENON_INCOMPLETE";
inline constexpr std::string_view kCommitLockName = ".tenon-commit.lock";

/// What one commit changes. The paths are relative to the table's directory.
struct CommitJournal {
  std::string serialize() const;
  /// Returns nullopt if `bytes` are truncated, in which case the commit has changed nothing, or invalid.
  static std::optional<CommitJournal> parse(std::string_view bytes);

  bool had_success_marker = false;
  bool writes_success_marker = true;
  std::vector<std::filesystem::path> added_files{};
  std::vector<std::filesystem::path> removed_files{};
  /// Each comes after its subdirectories.
  std::vector<std::filesystem::path> removed_directories{};
};

/// Returns the directories above `directory`, nearest first, of which it is a partition (`name=value`) and that have a
/// journal.
std::vector<std::filesystem::path> find_parent_tables_with_journal(FileSystem& file_system,
                                                                   const std::filesystem::path& directory);
/// Calls `is_done` with a backoff until it returns true. Throws on cancellation, or after a timeout that it attributes
/// to the commit lock of `directory`.
void poll_commit(const std::filesystem::path& directory, absl::FunctionRef<bool()> is_done);

/// Returns when `directory` has no commit in progress. Throws if a crashed commit has left it incomplete.
void wait_for_commit(const std::filesystem::path& directory, const Settings& settings);
/// Calls `list`, which lists the files at `root`, until one call has not overlapped a commit. Throws if `root`, or a
/// table of which it is a partition, is incomplete.
void list_committed_files(const std::filesystem::path& root, const Settings& settings, absl::FunctionRef<void()> list);

}  // namespace tenon
