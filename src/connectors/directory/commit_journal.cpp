#include "connectors/directory/commit_journal.hpp"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <thread>

#include "common/errors.hpp"
#include "runtime/task_scheduler.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A journal is a sequence of records, separated by NUL bytes. Each but the first and the last is a tag and a path.
constexpr char kHadSuccessMarkerTag = 'S';
constexpr char kOmitsSuccessMarkerTag = 'N';
constexpr char kAddedFileTag = '+';
constexpr char kRemovedFileTag = '-';
constexpr char kRemovedDirectoryTag = 'D';
constexpr std::string_view kEndRecord{"\0END", 4};
constexpr std::string_view kHeaderRecord = "tenon commit journal 1";

/// Recovery deletes the paths of a journal, so none may lead out of the table.
bool is_inside_table(const fs::path& path) {
  return !path.empty() && path.is_relative() && !std::ranges::contains(path, "..");
}

bool has_journal(FileSystem& file_system, const fs::path& directory) {
  return file_system.read_file(directory / kCommitJournalName).has_value();
}

void wait_for_commit(FileSystem& file_system, const fs::path& directory) {
  poll_commit(directory, [&] {
    const std::optional<std::string> journal = file_system.read_file(directory / kCommitJournalName);
    if (!journal) return true;
    // The second read distinguishes a crashed commit from one that has ended since the first.
    if (file_system.is_locked(directory / kCommitLockName) ||
        file_system.read_file(directory / kCommitJournalName) != journal)
      return false;
    throw_error("FAILED_READ_FILE.INCOMPLETE_COMMIT",
                "{} is incomplete: a writer stopped during its commit. The next write to that path recovers it. A "
                "write with mode(\"ignore\") does so without adding rows.",
                directory.string());
  });
}

template <class Action>
auto translate_read_errors(const fs::path& directory, Action action) {
  try {
    return action();
  } catch (const std::system_error& error) {
    throw_error("FAILED_READ_FILE.NO_HINT", "Cannot list {}: {}.", directory.string(), error.code().message());
  }
}

std::unique_ptr<FileLock> try_lock_if_permitted(FileSystem& file_system, const fs::path& directory) try {
  return file_system.try_lock(directory / kCommitLockName, FileSystem::Access::Default);
} catch (const std::exception&) {
  return nullptr;
}

/// Every commit replaces the success marker, so its file version identifies the version of the table.
std::optional<FileVersion> get_table_version(FileSystem& file_system, const fs::path& directory) {
  return file_system.get_status(directory / kSuccessMarkerName).transform([](const auto& status) {
    return status.version;
  });
}

}  // namespace

std::string CommitJournal::serialize() const {
  std::string bytes(kHeaderRecord);
  const auto add_record = [&](char tag, const fs::path& path) { bytes.append({'\0', tag}).append(path.native()); };
  if (had_success_marker) add_record(kHadSuccessMarkerTag, {});
  if (!writes_success_marker) add_record(kOmitsSuccessMarkerTag, {});
  for (const fs::path& path : added_files) add_record(kAddedFileTag, path);
  for (const fs::path& path : removed_files) add_record(kRemovedFileTag, path);
  for (const fs::path& path : removed_directories) add_record(kRemovedDirectoryTag, path);
  return bytes.append(kEndRecord);
}

std::optional<CommitJournal> CommitJournal::parse(std::string_view bytes) {
  if (!bytes.starts_with(kHeaderRecord) || !bytes.ends_with(kEndRecord)) return std::nullopt;
  bytes.remove_prefix(kHeaderRecord.size());
  bytes.remove_suffix(kEndRecord.size());
  CommitJournal journal;
  for (const std::string_view record : absl::StrSplit(bytes, '\0', absl::SkipEmpty())) {
    const fs::path path = record.substr(1);
    switch (record.front()) {
      case kHadSuccessMarkerTag: journal.had_success_marker = true; continue;
      case kOmitsSuccessMarkerTag: journal.writes_success_marker = false; continue;
      case kAddedFileTag: journal.added_files.push_back(path); break;
      case kRemovedFileTag: journal.removed_files.push_back(path); break;
      case kRemovedDirectoryTag: journal.removed_directories.push_back(path); break;
      default: return std::nullopt;
    }
    if (!is_inside_table(path)) return std::nullopt;
  }
  return journal;
}

std::vector<fs::path> find_parent_tables_with_journal(FileSystem& file_system, const fs::path& directory) {
  std::vector<fs::path> tables;
  for (fs::path path = directory; path.filename().native().contains('=');) {
    path = path.parent_path();
    try {
      if (has_journal(file_system, path)) tables.push_back(path);
    } catch (const std::exception&) {
      // The user's permissions may end at the partition.
      break;
    }
  }
  return tables;
}

void poll_commit(const fs::path& directory, absl::FunctionRef<bool()> is_done) {
  constexpr auto kTimeout = 30min;
  constexpr auto kMaxDelay = 100ms;
  const auto deadline = std::chrono::steady_clock::now() + kTimeout;
  for (auto delay = 1ms; !is_done(); delay = std::min(2 * delay, kMaxDelay)) {
    check_cancelled();
    if (std::chrono::steady_clock::now() > deadline) {
      throw_error("COMMIT_LOCK_TIMEOUT", "Another writer has held the lock {} for more than {} minutes.",
                  (directory / kCommitLockName).string(), kTimeout.count());
    }
    const ScopedBlockingRegion blocking;
    std::this_thread::sleep_for(delay);
  }
}

void wait_for_commit(const fs::path& directory, const Settings& settings) {
  translate_read_errors(directory, [&] { wait_for_commit(*get_file_system(directory, settings), directory); });
}

void list_committed_files(const fs::path& root, const Settings& settings, absl::FunctionRef<void()> list) {
  const std::shared_ptr<FileSystem> file_system = get_file_system(root, settings);
  const auto status = translate_read_errors(root, [&] { return file_system->get_status(root); });
  if (!status || status->type != FileSystem::Type::Directory) return list();
  fs::path directory = get_absolute_path(root);
  if (!directory.has_filename()) directory = directory.parent_path();

  // Commits that are more frequent than one listing would starve the reader, so after a few attempts it takes the lock.
  constexpr int kMaxLockFreeAttemptCount = 3;
  int attempt_count = 0;
  poll_commit(directory, [&] {
    const std::optional<FileVersion> version = translate_read_errors(root, [&] {
      const std::optional<FileVersion> first_version = get_table_version(*file_system, directory);
      for (const fs::path& table : find_parent_tables_with_journal(*file_system, directory))
        wait_for_commit(*file_system, table);
      wait_for_commit(*file_system, directory);
      return first_version;
    });
    const std::unique_ptr<FileLock> lock =
        ++attempt_count > kMaxLockFreeAttemptCount ? try_lock_if_permitted(*file_system, directory) : nullptr;
    const auto is_unchanged = [&] {
      return find_parent_tables_with_journal(*file_system, directory).empty() &&
             !has_journal(*file_system, directory) && get_table_version(*file_system, directory) == version;
    };
    try {
      list();
    } catch (const std::exception&) {
      // A commit can remove a directory while it is being listed.
      if (translate_read_errors(root, is_unchanged)) throw;
      return false;
    }
    return translate_read_errors(root, is_unchanged);
  });
}

}  // namespace tenon
