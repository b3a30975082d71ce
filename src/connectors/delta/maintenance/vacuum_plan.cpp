#include "connectors/delta/maintenance/vacuum_plan.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <ranges>

#include "common/clock.hpp"
#include "common/strings.hpp"
#include "connectors/delta/log/deletion_vector_file.hpp"
#include "connectors/delta/log/log_listing.hpp"
#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/retention.hpp"
#include "filesystem/directory_tree.hpp"
#include "filesystem/file_system.hpp"
#include "runtime/parallel.hpp"

namespace tenon::delta {
namespace {

/// The longest time for which a running write is assumed to leave a file uncommitted.
constexpr std::int64_t kUncommittedFileRetention = kMillisPerDay;
constexpr std::string_view kChangeDataDirectory = "_change_data";

/// A set of a table's files, in which every spelling of a path is the same element.
class TableFileSet {
 public:
  explicit TableFileSet(const std::filesystem::path& table_path) : table_path_(table_path) {}

  void insert(const std::filesystem::path& path) { paths_.insert(get_canonical_path(path)); }

  void insert_action(const std::string& encoded_path, const std::optional<DeletionVectorDescriptor>& deletion_vector) {
    insert(resolve_path(table_path_, encoded_path));
    // Some writers have not encoded their paths.
    if (encoded_path.contains('%') && !encoded_path.contains(":/")) insert(table_path_ / encoded_path);
    if (!deletion_vector) return;
    if (const auto path = get_deletion_vector_path(table_path_, *deletion_vector)) insert(*path);
  }

  bool contains(const ExpiredEntry& entry) { return paths_.contains(get_canonical_path(table_path_ / entry.path)); }

 private:
  /// Resolves the symbolic links among the directories of a local path.
  std::string get_canonical_path(const std::filesystem::path& path) {
    if (is_remote(path)) return path.lexically_normal();
    const auto [directory, is_new] = canonical_directories_.try_emplace(path.parent_path().native());
    if (is_new) {
      std::error_code error;
      directory->second = std::filesystem::weakly_canonical(directory->first, error);
      if (error) directory->second = directory->first;
    }
    return directory->second / path.filename();
  }

  const std::filesystem::path& table_path_;
  absl::flat_hash_map<std::string, std::filesystem::path> canonical_directories_;
  absl::flat_hash_set<std::string> paths_;
};

/// Lists a table's directory, one level at a time. It follows no symbolic link, and enters no other table.
class TableDirectoryWalker {
 public:
  TableDirectoryWalker(const Snapshot& snapshot, FileSystem& file_system)
      : snapshot_(snapshot), file_system_(file_system), link_targets_(snapshot.get_table_path()) {}

  /// Returns the files and the empty directories, without sizes and times.
  VacuumPlan walk() {
    std::vector<std::string> directories{""};
    while (!directories.empty()) {
      std::vector<std::vector<FileSystem::Entry>> listings(directories.size());
      parallel_for(kConcurrentRequestCount, directories.size(),
                   [&](std::size_t i) { listings[i] = file_system_.list_directory(get_path(directories[i]), ""); });
      plan_.directory_count += directories.size();
      std::vector<std::string> subdirectories;
      for (std::size_t i = 0; i < directories.size(); ++i) add_listing(directories[i], listings[i], subdirectories);
      directories = std::move(subdirectories);
    }
    std::erase_if(plan_.entries, [&](const ExpiredEntry& entry) { return link_targets_.contains(entry); });
    return std::move(plan_);
  }

 private:
  std::filesystem::path get_path(const std::string& relative_path) const {
    return relative_path.empty() ? snapshot_.get_table_path() : snapshot_.get_table_path() / relative_path;
  }

  bool is_hidden(std::string_view name) const {
    if (name == "metadata") return true;
    if (!name.starts_with('.') && !name.starts_with('_')) return false;
    if (name.starts_with(kChangeDataDirectory) || name.starts_with("_delta_index")) return false;
    return std::ranges::none_of(snapshot_.get_metadata().partition_columns,
                                [&](const std::string& column) { return name.starts_with(column + "="); });
  }

  void add_listing(const std::string& directory, const std::vector<FileSystem::Entry>& listing,
                   std::vector<std::string>& subdirectories) {
    if (!directory.empty()) {
      if (std::ranges::contains(listing, std::string_view("_delta_log"), &FileSystem::Entry::name)) return;
      if (listing.empty()) plan_.entries.push_back({.path = directory, .is_directory = true});
    }
    for (const FileSystem::Entry& entry : listing) {
      if (is_hidden(entry.name)) continue;
      std::string path = directory.empty() ? entry.name : directory + "/" + entry.name;
      if (entry.type == FileSystem::Type::Directory) {
        subdirectories.push_back(std::move(path));
      } else if (entry.type == FileSystem::Type::File) {
        plan_.entries.push_back({.path = std::move(path)});
      } else {
        std::error_code ignored_error;
        link_targets_.insert(std::filesystem::weakly_canonical(get_path(path), ignored_error));
      }
    }
  }

  const Snapshot& snapshot_;
  FileSystem& file_system_;
  /// A data file may be a link to another file of the directory.
  TableFileSet link_targets_;
  VacuumPlan plan_;
};

std::int64_t get_modification_millis(const FileSystem::Status& status) {
  return get_modification_micros(status.version) / 1000;
}

/// Sets the sizes and times of `entries`, and keeps those that were modified before `expiration_time`.
void exclude_recent_files(std::vector<ExpiredEntry>& entries, const std::filesystem::path& table_path,
                          std::int64_t expiration_time, FileSystem& file_system) {
  parallel_for(kConcurrentRequestCount, entries.size(), [&](std::size_t i) {
    const std::optional<FileSystem::Status> status = file_system.get_status(table_path / entries[i].path);
    entries[i].modification_time = status ? get_modification_millis(*status) : expiration_time;
    if (status && !entries[i].is_directory) entries[i].size = static_cast<std::int64_t>(status->version.size);
  });
  std::erase_if(entries, [&](const ExpiredEntry& entry) { return entry.modification_time >= expiration_time; });
}

/// Returns the files that the commits since `start_time` mention.
TableFileSet collect_committed_files(const Snapshot& snapshot, std::int64_t start_time, FileSystem& file_system,
                                     const Settings& settings) {
  const std::filesystem::path& table_path = snapshot.get_table_path();
  TableFileSet files(table_path);
  for (std::int64_t version = snapshot.get_version(); version >= 0; --version) {
    const std::optional<FileSystem::Status> status = file_system.get_status(get_commit_path(table_path, version));
    if (!status || get_modification_millis(*status) < start_time) break;
    const Actions commit = read_commit(table_path, version, settings).value_or(Actions());
    for (const AddFile& file : commit.adds) files.insert_action(file.path, file.deletion_vector);
    for (const RemoveFile& file : commit.removes) files.insert_action(file.path, file.deletion_vector);
    for (const ChangeFile& file : commit.change_files) files.insert_action(file.path, std::nullopt);
  }
  return files;
}

/// Writers put 128 random bits in the name of each data, change and deletion vector file, as in a UUID.
bool is_named_by_writer(std::string_view name) {
  constexpr std::size_t kRandomDigitCount = 32;
  if (!name.ends_with(".parquet") && !name.ends_with(".bin")) return false;
  std::size_t digit_count = 0;
  for (const char c : name) {
    if (c != '-') digit_count = is_digit(c) || (c >= 'a' && c <= 'f') ? digit_count + 1 : 0;
    if (digit_count == kRandomDigitCount) return true;
  }
  return false;
}

}  // namespace

void exclude_referenced_files(std::vector<ExpiredEntry>& entries, const Snapshot& snapshot,
                              std::int64_t expiration_time, const Settings& settings) {
  TableFileSet files(snapshot.get_table_path());
  for (const AddFilePtr& file : snapshot.get_files(settings)) files.insert_action(file->path, file->deletion_vector);
  for (const RemoveFilePtr& file : snapshot.get_tombstones(settings)) {
    if (file->deletion_timestamp.value_or(0) >= expiration_time) files.insert_action(file->path, file->deletion_vector);
  }
  std::erase_if(entries, [&](const ExpiredEntry& entry) { return files.contains(entry); });
}

VacuumPlan plan_vacuum(const Snapshot& snapshot, std::int64_t expiration_time, bool is_lite, FileSystem& file_system,
                       const Settings& settings) {
  VacuumPlan plan = TableDirectoryWalker(snapshot, file_system).walk();
  std::vector<ExpiredEntry>& entries = plan.entries;
  exclude_referenced_files(entries, snapshot, expiration_time, settings);
  exclude_recent_files(entries, snapshot.get_table_path(), expiration_time, file_system);
  if (entries.empty()) return plan;

  // A snapshot has no change files, and its checkpoint has only the tombstones of the table's own retention period.
  TableFileSet retained_files = collect_committed_files(snapshot, expiration_time, file_system, settings);
  std::erase_if(entries, [&](const ExpiredEntry& entry) { return retained_files.contains(entry); });

  const std::int64_t earliest_write_time = get_current_millis() - kUncommittedFileRetention;
  const auto needs_commit = [&](const ExpiredEntry& entry) {
    return is_lite || (entry.modification_time >= earliest_write_time && is_named_by_writer(get_file_name(entry.path)));
  };
  if (std::ranges::any_of(entries, needs_commit)) {
    TableFileSet committed_files =
        collect_committed_files(snapshot, is_lite ? 0 : earliest_write_time, file_system, settings);
    std::erase_if(entries,
                  [&](const ExpiredEntry& entry) { return needs_commit(entry) && !committed_files.contains(entry); });
  }
  std::ranges::sort(entries, {}, &ExpiredEntry::path);
  return plan;
}

}  // namespace tenon::delta
