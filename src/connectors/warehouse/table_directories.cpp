#include "connectors/warehouse/table_directories.hpp"

#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <chrono>
#include <set>
#include <thread>

#include "common/errors.hpp"
#include "filesystem/commit_guard.hpp"
#include "filesystem/directory_tree.hpp"
#include "filesystem/output.hpp"
#include "filesystem/staging_area.hpp"
#include "runtime/task_context.hpp"
#include "runtime/task_scheduler.hpp"

namespace tenon::warehouse {
namespace {

namespace fs = std::filesystem;

void wait_before_retry() {
  constexpr std::chrono::milliseconds kRetryInterval(5);
  check_cancelled();
  const ScopedBlockingRegion blocking;
  std::this_thread::sleep_for(kRetryInterval);
}

std::string resolve_symlinks(const std::string& path) {
  std::error_code error;
  const fs::path resolved = is_remote(path) ? fs::path(path) : fs::weakly_canonical(path, error);
  return error ? path : resolved.string();
}

/// Removes `directory` but for `retained_paths`, which are relative to it. It follows no symbolic link below it.
void remove_all_except(FileSystem& file_system, const fs::path& directory,
                       const std::vector<fs::path>& retained_paths) {
  if (retained_paths.empty()) return file_system.remove_recursively(directory);
  if (std::ranges::contains(retained_paths, fs::path("."))) return;
  for (const FileSystem::Entry& entry : file_system.list_directory(directory, "")) {
    std::vector<fs::path> nested_paths;
    for (const fs::path& path : retained_paths) {
      if (*path.begin() == entry.name) nested_paths.push_back(path.lexically_relative(entry.name));
    }
    if (nested_paths.empty() || entry.type == FileSystem::Type::Directory)
      remove_all_except(file_system, directory / entry.name, nested_paths);
  }
}

void sync_parent(FileSystem& file_system, const fs::path& path) {
  if (!file_system.is_object_store() && file_system.get_status(path.parent_path()))
    file_system.sync(path.parent_path());
}

}  // namespace

std::string get_lock_name(const TableIdentifier& identifier) {
  const std::string name = identifier.namespace_parts[0] + "." + identifier.name;
  return fmt::format("{}table-{:08x}.lock", kInternalNamePrefix, libdeflate_crc32(0, name.data(), name.size()));
}

std::unique_ptr<FileLock> TableDirectories::try_lock(const std::string& lock_name) {
  const fs::path directory = catalog_.get_directory();
  return translate_write_errors(directory.native(), [&] {
    const std::shared_ptr<FileSystem> file_system = get_file_system_(directory);
    auto lock = file_system->try_lock(directory / fs::path(lock_name).filename(), FileSystem::Access::Default);
    if (!lock && !file_system->get_status(directory))
      throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory));
    return lock;
  });
}

std::unique_ptr<FileLock> TableDirectories::acquire_lock(const std::string& lock_name) {
  std::unique_ptr<FileLock> lock;
  while (!(lock = try_lock(lock_name))) wait_before_retry();
  std::set<std::string> pending_lock_names;
  for (const PendingChange& change : catalog_.list_pending_changes()) pending_lock_names.insert(change.lock_name);
  for (const std::string& name : pending_lock_names) {
    const std::unique_ptr<FileLock> other_lock = name == lock_name ? nullptr : try_lock(name);
    if (name == lock_name || other_lock) try_apply_changes(name);
  }
  return lock;
}

void TableDirectories::apply_changes(const std::string& lock_name) {
  const CommitGuard guard;
  std::exception_ptr failure;
  // A rename updates the changes after it, so each is read just before it is applied.
  for (std::int64_t last_id = 0;;) {
    const std::vector<PendingChange> changes = catalog_.list_pending_changes();
    const auto next = std::ranges::find_if(
        changes, [&](const PendingChange& change) { return change.lock_name == lock_name && change.id > last_id; });
    if (next == changes.end()) break;
    last_id = next->id;
    try {
      translate_write_errors(next->directory, [&] { apply_change(*next); });
    } catch (const Error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void TableDirectories::try_apply_changes(const std::string& lock_name) try {
  apply_changes(lock_name);
} catch (const Error&) {
  return;
}

bool TableDirectories::wait_for_move(std::int64_t table_id) {
  for (bool has_waited = false;; has_waited = true) {
    const std::vector<PendingChange> changes = catalog_.list_pending_changes();
    const auto move = std::ranges::find(changes, table_id, &PendingChange::table_id);
    if (move == changes.end()) return has_waited;
    if (const std::unique_ptr<FileLock> lock = try_lock(move->lock_name)) {
      apply_changes(move->lock_name);
    } else {
      wait_before_retry();
    }
  }
}

void TableDirectories::apply_change(const PendingChange& change) {
  bool is_moved = false;
  if (change.target.empty()) {
    remove_directory(change.directory);
  } else {
    is_moved = move_directory(change);
  }
  catalog_.run_transaction([&] {
    if (is_moved) catalog_.record_move(change);
    catalog_.delete_pending_change(change.id);
  });
}

std::vector<fs::path> TableDirectories::find_locations_in(const std::string& directory,
                                                          std::optional<std::int64_t> ignored_table_id) {
  const std::string resolved_directory = resolve_symlinks(directory);
  std::vector<fs::path> paths;
  const auto add_if_within = [&](const std::string& path, const std::string& base) {
    if (is_within(path, base)) paths.push_back(fs::path(path).lexically_relative(base));
  };
  std::vector<LocationInUse> locations = catalog_.list_locations();
  locations.push_back({.path = catalog_.get_directory(), .table_id = 0, .is_owned = false});
  for (const LocationInUse& location : locations) {
    if (location.table_id == ignored_table_id) continue;
    add_if_within(location.path, directory);
    if (!location.is_owned) add_if_within(resolve_symlinks(location.path), resolved_directory);
  }
  return paths;
}

void TableDirectories::remove_directory(const std::string& directory) {
  const std::shared_ptr<FileSystem> file_system = get_file_system_(directory);
  const std::vector<fs::path> retained_paths = find_locations_in(directory);
  const bool is_symlink = !is_remote(directory) && fs::is_symlink(directory);
  // The catalog never creates a directory around the warehouse, so such a record has been edited.
  if (is_within(catalog_.get_directory(), directory) || (is_symlink && !retained_paths.empty())) return;
  remove_all_except(*file_system, directory, retained_paths);
  sync_parent(*file_system, directory);
}

bool TableDirectories::move_directory(const PendingChange& change) {
  if (is_remote(change.directory) || is_remote(change.target)) return false;
  const std::shared_ptr<FileSystem> file_system = get_file_system_(change.directory);
  const bool is_movable = file_system->get_status(change.directory) && find_locations_in(change.target).empty() &&
                          find_locations_in(change.directory, change.table_id).empty();
  try {
    if (is_movable) {
      file_system->remove_directory_if_empty(change.target);
      file_system->rename_if_absent(change.directory, change.target);
    }
  } catch (const std::system_error&) {
    // The target may be on another device.
    if (file_system->get_status(change.directory)) return false;
  }
  if (file_system->get_status(change.directory) || !find_locations_in(change.target).empty()) return false;
  sync_parent(*file_system, change.directory);
  sync_parent(*file_system, change.target);
  return true;
}

bool TableDirectories::is_in_use(const std::string& directory) {
  const auto refers_to_directory = [&](const PendingChange& change) {
    return change.directory == directory || change.target == directory;
  };
  return std::ranges::any_of(catalog_.list_pending_changes(), refers_to_directory) ||
         !find_locations_in(directory).empty();
}

void TableDirectories::check_empty(const std::string& directory, const TableIdentifier& identifier) {
  const bool is_empty = translate_write_errors(directory, [&] {
    const std::shared_ptr<FileSystem> file_system = get_file_system_(directory);
    const std::optional<FileSystem::Type> type = file_system->get_type(directory);
    return !type || (type == FileSystem::Type::Directory && file_system->list_directory(directory, "").empty());
  });
  if (is_empty) return;
  throw_parameterized_error("LOCATION_ALREADY_EXISTS",
                            "The managed table {identifier} needs the directory {location}, which has files that the "
                            "catalog does not know. Remove them, or choose another name.",
                            {{"location", "'" + directory + "'"}, {"identifier", format_table_name(identifier)}});
}

void TableDirectories::create(const std::string& directory) {
  if (is_remote(directory)) return;
  translate_write_errors(directory, [&] {
    const std::shared_ptr<FileSystem> file_system = get_file_system_(directory);
    if (file_system->get_type(directory) == FileSystem::Type::Directory) return;
    file_system->create_directories(directory, FileSystem::Access::Default);
    sync_parent(*file_system, directory);
  });
}

void TableDirectories::remove_if_empty(const std::string& directory) {
  if (is_remote(directory) || is_in_use(directory) || fs::is_symlink(directory)) return;
  translate_write_errors(directory, [&] { get_file_system_(directory)->remove_directory_if_empty(directory); });
}

}  // namespace tenon::warehouse
