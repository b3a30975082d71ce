#include "connectors/directory/output_committer.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "common/errors.hpp"
#include "filesystem/commit_guard.hpp"
#include "filesystem/output.hpp"
#include "runtime/query_context.hpp"

namespace tenon {
namespace {

namespace fs = std::filesystem;
using Access = FileSystem::Access;
using Type = FileSystem::Type;

/// Excludes the files of other writers, and the directory that fsck needs at the root of a volume.
std::vector<FileSystem::Entry> list_table_entries(FileSystem& file_system, const fs::path& directory) {
  std::vector<FileSystem::Entry> entries = file_system.list_directory(directory, "");
  std::erase_if(entries, [](const FileSystem::Entry& entry) {
    return entry.name.starts_with(kInternalNamePrefix) || entry.name == "lost+found";
  });
  return entries;
}

bool contains_files(FileSystem& file_system, const fs::path& directory) {
  return std::ranges::any_of(list_table_entries(file_system, directory), [&](const FileSystem::Entry& entry) {
    return entry.type != Type::Directory || contains_files(file_system, directory / entry.name);
  });
}

/// Adds the content of `table / directory` to the removals of `journal`. Of the symbolic links, it follows only those
/// in `output_directories`, which receive new files.
void plan_removal(FileSystem& file_system, const fs::path& table, const fs::path& directory,
                  const std::set<fs::path>& output_directories, CommitJournal& journal) {
  check_stack_depth();
  for (const FileSystem::Entry& entry : list_table_entries(file_system, table / directory)) {
    const fs::path path = directory / entry.name;
    if (output_directories.contains(path)) {
      plan_removal(file_system, table, path, output_directories, journal);
    } else if (entry.type == Type::Directory) {
      plan_removal(file_system, table, path, output_directories, journal);
      journal.removed_directories.push_back(path);
    } else if (path != kSuccessMarkerName) {
      journal.removed_files.push_back(path);
    }
  }
}

}  // namespace

OutputCommitter::OutputCommitter(std::shared_ptr<FileSystem> file_system, CommitOptions options)
    : file_system_(std::move(file_system)),
      options_(std::move(options)),
      destination_(resolve_output_path(options_.path)) {}

std::unique_ptr<OutputCommitter> OutputCommitter::begin(std::shared_ptr<FileSystem> file_system,
                                                        CommitOptions options) {
  std::unique_ptr<OutputCommitter> committer(new OutputCommitter(std::move(file_system), std::move(options)));
  return translate_write_errors(committer->options_.path, [&]() -> std::unique_ptr<OutputCommitter> {
    committer->recover_destination();
    if (!committer->should_write(committer->find_destination_type())) return nullptr;
    committer->create_staging_area();
    return std::move(committer);
  });
}

void OutputCommitter::recover_destination() {
  // A change to a partition would invalidate the journal of its table.
  Paths tables = find_parent_tables_with_journal(*file_system_, destination_);
  if (file_system_->read_file(destination_ / kCommitJournalName)) tables.push_back(destination_);
  for (const fs::path& table : tables) LockedTable::acquire(*file_system_, table);
  remove_stale_staging_areas(*file_system_, destination_);
  if (!file_system_->is_object_store()) remove_stale_staging_areas(*file_system_, destination_.parent_path());
}

std::optional<Type> OutputCommitter::find_destination_type() const {
  const std::optional<Type> type = file_system_->get_type(destination_);
  // In an object store, staging areas alone make the prefix exist.
  if (type == Type::Directory && file_system_->is_object_store() && !contains_files(*file_system_, destination_))
    return std::nullopt;
  return type;
}

bool OutputCommitter::should_write(std::optional<Type> destination_type) const {
  if (!destination_type) return true;
  if (options_.mode == SaveMode::Ignore) return false;
  if (destination_type == Type::Other || destination_ == destination_.root_path()) {
    throw_error("TASK_WRITE_FAILED", "Cannot write part files to {}: it is a device, a pipe or the root directory.",
                options_.path);
  }
  if (options_.mode == SaveMode::ErrorIfExists || (options_.mode == SaveMode::Append && destination_type == Type::File))
    throw_error("PATH_ALREADY_EXISTS", "Path {} already exists. Use mode(\"overwrite\") to replace it.", options_.path);
  return true;
}

void OutputCommitter::create_staging_area() {
  if (file_system_->is_object_store()) {
    // Some stores cannot have keys under the key of an object.
    const bool is_file = find_destination_type() == Type::File;
    staging_.emplace(*file_system_, is_file ? destination_.parent_path() : destination_);
    return;
  }
  const std::optional<Type> type = find_destination_type();
  // Beside the destination, the staging area survives a concurrent overwrite.
  const bool is_inside = type == Type::Directory && !file_system_->is_replaceable(destination_);
  if (!type) file_system_->create_directories(destination_.parent_path(), Access::Default);
  staging_.emplace(*file_system_, is_inside ? destination_ : destination_.parent_path());
  file_system_->create_directories(staging_->get_path(), type ? Access::OwnerOnly : Access::Default);
  // New files then inherit the group and the default ACL that they would get in the destination.
  if (type) file_system_->copy_access(destination_, staging_->get_path());
  file_system_->create_directories(get_parts_directory(), Access::Default);
}

void OutputCommitter::commit(const Paths& files) {
  translate_write_errors(options_.path, [&] {
    const fs::path source_directory = file_system_->is_object_store() ? get_parts_directory() : assemble_table(files);
    poll_commit(destination_, [&] { return try_commit(files, source_directory); });
  });
}

/// Moves `files` to a directory that no task writes to, and returns it.
fs::path OutputCommitter::assemble_table(const Paths& files) {
  fs::path table = staging_->get_path() / "table";
  file_system_->create_directories(table, Access::Default);
  for (const fs::path& directory : get_parent_directories(files))
    file_system_->create_directories(table / directory, Access::Default);
  for (const fs::path& file : files) file_system_->rename(get_parts_directory() / file, table / file);
  if (options_.writes_success_marker) file_system_->put_if_absent(table / kSuccessMarkerName, "");
  return table;
}

bool OutputCommitter::try_commit(const Paths& files, const fs::path& source_directory) {
  const std::optional<Type> type = find_destination_type();
  const bool needs_lock = type == Type::Directory || (!type && file_system_->is_object_store());
  std::optional<LockedTable> table = needs_lock ? LockedTable::acquire(*file_system_, destination_) : std::nullopt;
  if (needs_lock && !table) return false;
  check_cancelled();

  const CommitGuard guard;
  if (table) {
    commit_to_table(*table, files, source_directory);
    table.reset();
  } else if (!type) {
    if (!file_system_->rename_if_absent(source_directory, destination_)) return false;
  } else if (should_write(type) && (file_system_->is_object_store() || !try_exchange(files, source_directory))) {
    file_system_->remove_file(destination_);
    return false;
  }
  staging_.reset();
  return true;
}

void OutputCommitter::commit_to_table(LockedTable& table, const Paths& files, const fs::path& source_directory) {
  // An object store cannot create a directory exclusively, so the lock decides between concurrent writers.
  if (!should_write(find_destination_type())) return;
  const bool replaces_table =
      options_.mode == SaveMode::Overwrite && !options_.overwrites_dynamically && options_.replaced_directories.empty();
  if (replaces_table && file_system_->is_replaceable(destination_) && try_exchange(files, source_directory)) return;
  table.commit(plan_commit(files), source_directory);
}

/// Replaces the destination in one step. The old data is then in the staging area, and is removed with it.
bool OutputCommitter::try_exchange(const Paths& files, const fs::path& table_directory) {
  const bool is_directory = find_destination_type() == Type::Directory;
  // A commit in place preserves an owner that this process cannot set.
  if (!file_system_->copy_access(destination_, table_directory) && is_directory) return false;
  const bool replaces_data = !is_directory || contains_files(*file_system_, destination_);
  if (replaces_data) {
    sync_files(*file_system_, table_directory, files);
    sync_files(*file_system_, table_directory, get_parent_directories(files));
    file_system_->sync(table_directory);
  }
  // Other writers must not commit to the new directory while the exchange may still be undone.
  const auto new_table_lock = file_system_->try_lock(table_directory / kCommitLockName, Access::Default);
  if (!file_system_->exchange(table_directory, destination_)) return false;
  try {
    if (replaces_data) file_system_->sync(destination_.parent_path());
  } catch (const std::exception&) {
    file_system_->exchange(table_directory, destination_);
    throw;
  }
  return true;
}

CommitJournal OutputCommitter::plan_commit(const Paths& files) const {
  CommitJournal journal{.had_success_marker = file_system_->get_status(destination_ / kSuccessMarkerName).has_value(),
                        .writes_success_marker = options_.writes_success_marker,
                        .added_files = files};
  if (options_.mode != SaveMode::Overwrite) return journal;
  auto replaced_directories = options_.replaced_directories | std::ranges::to<std::set>();
  if (replaced_directories.empty()) replaced_directories.emplace();
  if (options_.overwrites_dynamically)
    replaced_directories = files | std::views::transform(&fs::path::parent_path) | std::ranges::to<std::set>();
  const auto output_directories = get_parent_directories(files) | std::ranges::to<std::set>();
  for (const fs::path& directory : replaced_directories)
    plan_removal(*file_system_, destination_, directory, output_directories, journal);
  return journal;
}

}  // namespace tenon
