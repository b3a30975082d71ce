#include "connectors/directory/locked_table.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "common/errors.hpp"
#include "filesystem/commit_guard.hpp"
#include "runtime/parallel.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;

void for_each_file(const FileSystem& file_system, const std::vector<fs::path>& files,
                   absl::FunctionRef<void(const fs::path&)> action) {
  parallel_for(file_system.is_object_store() ? kConcurrentRequestCount : 1, files.size(),
               [&](std::size_t i) { action(files[i]); });
}

}  // namespace

std::vector<fs::path> get_parent_directories(const std::vector<fs::path>& files) {
  std::set<fs::path> directories;
  for (const fs::path& file : files) {
    for (fs::path parent = file.parent_path(); !parent.empty(); parent = parent.parent_path())
      directories.insert(parent);
  }
  return {directories.begin(), directories.end()};
}

void sync_files(FileSystem& file_system, const fs::path& directory, const std::vector<fs::path>& files) {
  parallel_for(kConcurrentRequestCount, files.size(), [&](std::size_t i) { file_system.sync(directory / files[i]); });
}

std::optional<LockedTable> LockedTable::acquire(FileSystem& file_system, const fs::path& directory) {
  std::unique_ptr<FileLock> lock;
  poll_commit(directory, [&] {
    lock = file_system.try_lock(directory / kCommitLockName, FileSystem::Access::Default);
    if (lock || file_system.is_object_store()) return lock != nullptr;
    return file_system.get_type(directory) != FileSystem::Type::Directory;
  });
  if (!lock) return std::nullopt;
  LockedTable table(file_system, directory, std::move(lock));
  table.recover();
  return table;
}

/// No old file is removed until every new one is present, so that condition is the commit point.
void LockedTable::recover() {
  const std::optional<std::string> bytes = file_system_.read_file(directory_ / kCommitJournalName);
  if (!bytes) return;
  const CommitGuard guard;
  const std::optional<CommitJournal> journal = CommitJournal::parse(*bytes);
  if (!journal) return remove_journal(false);
  const auto is_present = [&](const fs::path& file) { return file_system_.get_status(directory_ / file).has_value(); };
  if (!std::ranges::all_of(journal->added_files, is_present)) return roll_back(*journal);
  sync_directories(*journal, journal->added_files);
  roll_forward(*journal);
}

void LockedTable::commit(const CommitJournal& journal, const fs::path& source_directory) {
  if (!journal.removed_files.empty()) sync_files(file_system_, source_directory, journal.added_files);
  try {
    add_files(journal, source_directory);
  } catch (const std::exception&) {
    const std::exception_ptr cause = std::current_exception();
    try {
      roll_back(journal);
    } catch (const std::exception&) {
      // The journal remains for the next writer.
      std::rethrow_exception(cause);
    }
    throw;
  }
  try {
    roll_forward(journal);
  } catch (const std::exception&) {
    // Past the commit point, an error would leave the table incomplete. The steps are idempotent.
    roll_forward(journal);
  }
}

void LockedTable::add_files(const CommitJournal& journal, const fs::path& source_directory) {
  const auto throw_conflict = [&](const fs::path& name) {
    throw_error("TASK_WRITE_FAILED", "Cannot write {}: another writer has created it.", (directory_ / name).string());
  };
  if (!file_system_.put_if_absent(directory_ / kCommitJournalName, journal.serialize()))
    throw_conflict(kCommitJournalName);
  file_system_.remove_file(directory_ / kSuccessMarkerName);
  if (!journal.removed_files.empty()) {
    file_system_.sync(directory_ / kCommitJournalName);
    file_system_.sync(directory_);
  }
  for (const fs::path& parent : get_parent_directories(journal.added_files))
    file_system_.create_directories(directory_ / parent, FileSystem::Access::Default);
  for_each_file(file_system_, journal.added_files, [&](const fs::path& file) {
    lock_->check_held();
    if (!file_system_.rename_if_absent(source_directory / file, directory_ / file)) throw_conflict(file);
  });
  sync_directories(journal, journal.added_files);
}

void LockedTable::roll_forward(const CommitJournal& journal) {
  remove_files(journal.removed_files);
  for (const fs::path& directory : journal.removed_directories)
    file_system_.remove_directory_if_empty(directory_ / directory);
  sync_directories(journal, journal.removed_files);
  remove_journal(journal.writes_success_marker || journal.had_success_marker);
}

void LockedTable::roll_back(const CommitJournal& journal) {
  remove_files(journal.added_files);
  for (const fs::path& parent : get_parent_directories(journal.added_files) | std::views::reverse)
    file_system_.remove_directory_if_empty(directory_ / parent);
  sync_directories(journal, journal.added_files);
  remove_journal(journal.had_success_marker);
}

void LockedTable::remove_files(const std::vector<fs::path>& files) {
  for_each_file(file_system_, files, [&](const fs::path& file) {
    lock_->check_held();
    file_system_.remove_file(directory_ / file);
  });
}

void LockedTable::sync_directories(const CommitJournal& journal, const std::vector<fs::path>& files) {
  if (journal.removed_files.empty() || file_system_.is_object_store()) return;
  std::vector<fs::path> directories = get_parent_directories(files);
  std::erase_if(directories, [&](const fs::path& path) { return !file_system_.get_status(directory_ / path); });
  directories.emplace_back();
  sync_files(file_system_, directory_, directories);
}

void LockedTable::remove_journal(bool writes_success_marker) {
  lock_->check_held();
  if (writes_success_marker) file_system_.put_if_absent(directory_ / kSuccessMarkerName, "");
  file_system_.remove_file(directory_ / kCommitJournalName);
}

}  // namespace tenon
