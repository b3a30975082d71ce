#pragma once

#include "connectors/directory/commit_journal.hpp"

namespace tenon {

/// The directory of a table, with its commit lock held and any crashed commit recovered.
class LockedTable {
 public:
  /// Waits for the lock. Returns nullopt if `directory` is not, or no longer, a directory.
  static std::optional<LockedTable> acquire(FileSystem& file_system, const std::filesystem::path& directory);

  /// Moves the added files of `journal` in from `source_directory`, and then deletes the removed ones. If it throws,
  /// the table is unchanged or keeps the journal. The caller holds a CommitGuard.
  void commit(const CommitJournal& journal, const std::filesystem::path& source_directory);

 private:
  LockedTable(FileSystem& file_system, std::filesystem::path directory, std::unique_ptr<FileLock> lock)
      : file_system_(file_system), directory_(std::move(directory)), lock_(std::move(lock)) {}

  void recover();
  void add_files(const CommitJournal& journal, const std::filesystem::path& source_directory);
  void roll_forward(const CommitJournal& journal);
  void roll_back(const CommitJournal& journal);
  void remove_files(const std::vector<std::filesystem::path>& files);
  /// Does nothing for a commit that removes no file.
  void sync_directories(const CommitJournal& journal, const std::vector<std::filesystem::path>& files);
  void remove_journal(bool writes_success_marker);

  FileSystem& file_system_;
  std::filesystem::path directory_;
  std::unique_ptr<FileLock> lock_;
};

/// Returns every directory above the relative paths `files`, each after its parent, without the empty path.
std::vector<std::filesystem::path> get_parent_directories(const std::vector<std::filesystem::path>& files);
/// Syncs the relative paths `files` under `directory`, several at a time.
void sync_files(FileSystem& file_system, const std::filesystem::path& directory,
                const std::vector<std::filesystem::path>& files);

}  // namespace tenon
