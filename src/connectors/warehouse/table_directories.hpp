#pragma once

#include <functional>

#include "connectors/warehouse/catalog_file.hpp"
#include "filesystem/file_system.hpp"

namespace tenon::warehouse {

using FileSystemProvider = std::function<std::shared_ptr<FileSystem>(const std::filesystem::path&)>;

/// Returns the name of the lock file of the table `identifier`. Several tables may share one.
std::string get_lock_name(const TableIdentifier& identifier);

/// Keeps the directories of managed tables consistent with the catalog. A transaction records each deletion and rename
/// as a PendingChange, which is then applied under its lock. Applying one twice is harmless, so after a crash the next
/// holder of the lock finishes it.
class TableDirectories {
 public:
  TableDirectories(CatalogFile& catalog, FileSystemProvider get_file_system)
      : catalog_(catalog), get_file_system_(std::move(get_file_system)) {}

  /// Waits for the lock. It then applies the changes that dead processes have left, under any lock.
  std::unique_ptr<FileLock> acquire_lock(const std::string& lock_name);
  /// Applies the changes of a lock that the caller holds. If one fails, it applies the others and then throws.
  void apply_changes(const std::string& lock_name);
  /// The same, but a change that fails is left for a later attempt.
  void try_apply_changes(const std::string& lock_name);
  /// Returns when no rename of the table's directory is pending. Returns false if none was.
  bool wait_for_move(std::int64_t table_id);

  /// Returns true if a pending change or the catalog refers to `directory`, or to a path in it.
  bool is_in_use(const std::string& directory);
  /// Throws LOCATION_ALREADY_EXISTS unless `directory` is absent or empty.
  void check_empty(const std::string& directory, const TableIdentifier& identifier);
  void create(const std::string& directory);
  void remove_if_empty(const std::string& directory);

 private:
  std::unique_ptr<FileLock> try_lock(const std::string& lock_name);
  /// Returns the locations at or under `directory`, relative to it, except those of `ignored_table_id`.
  std::vector<std::filesystem::path> find_locations_in(const std::string& directory,
                                                       std::optional<std::int64_t> ignored_table_id = std::nullopt);
  void apply_change(const PendingChange& change);
  void remove_directory(const std::string& directory);
  /// Returns false if the directory has to stay at its path.
  bool move_directory(const PendingChange& change);

  CatalogFile& catalog_;
  FileSystemProvider get_file_system_;
};

}  // namespace tenon::warehouse
