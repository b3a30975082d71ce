#pragma once

#include <absl/functional/function_ref.h>

#include "catalog/catalog_names.hpp"
#include "catalog/catalog_records.hpp"
#include "connectors/warehouse/sqlite.hpp"

namespace tenon::warehouse {

inline constexpr std::string_view kCatalogFileName = "_tenon_catalog.sqlite";

/// A change to a directory that the catalog has committed to, and that may not have happened yet.
struct PendingChange {
  std::int64_t id = 0;
  /// Only the holder of this lock file applies the change.
  std::string lock_name{};
  std::string directory{};
  /// The new path of `directory`, which belongs to the table `table_id`. Empty to delete `directory`.
  std::string target{};
  std::int64_t table_id = 0;
};

/// A directory that a database, a table or a partition refers to.
struct LocationInUse {
  std::string path;
  /// Zero for a database.
  std::int64_t table_id;
  /// True for a directory that the catalog created for a managed table.
  bool is_owned;
};

/// The rows of the catalog's SQLite file, whose format docs/tables.md describes. Without a file it reads as a catalog
/// with only the default database. Locations are absolute here, and stored relative to the warehouse directory when
/// they are in it. For one thread.
class CatalogFile {
 public:
  /// `directory` is a result of normalize_path.
  explicit CatalogFile(std::string directory) : directory_(std::move(directory)) {}

  const std::string& get_directory() const { return directory_; }
  /// Creates the file, unless it exists. Its directory must exist.
  void create();
  /// Runs `action`, which may call the modifying methods, atomically and durably. The file must exist.
  void run_transaction(absl::FunctionRef<void()> action);

  /// Sorted by name, as the other lists are.
  std::vector<DatabaseRecord> list_databases();
  std::optional<DatabaseRecord> find_database(const std::string& name);
  std::vector<std::string> list_table_names(const std::string& database, bool lists_only_views);
  /// The records have no partitions.
  std::vector<TableRecord> list_tables(const std::string& database);
  std::optional<TableRecord> find_table(const TableIdentifier& identifier);
  /// Returns true if the table still exists, and has `location`.
  bool is_table_at(std::int64_t table_id, const std::string& location);
  bool owns_location(std::int64_t table_id);
  std::vector<LocationInUse> list_locations();
  std::vector<std::string> list_function_names(const std::string& database);
  std::optional<FunctionRecord> find_function(const TableIdentifier& identifier);
  /// In the order in which they must be applied.
  std::vector<PendingChange> list_pending_changes();

  void put_database(const DatabaseRecord& database);
  /// Also deletes its functions.
  void delete_database(const std::string& name);
  /// Returns the table's new id.
  std::int64_t insert_table(const TableRecord& table, bool owns_location);
  /// A table whose location changes no longer owns one.
  void update_table(const TableRecord& old_table, const TableRecord& table);
  void delete_table(std::int64_t table_id);
  void put_function(const FunctionRecord& function);
  void delete_function(const TableIdentifier& identifier);
  /// Returns the change's id.
  std::int64_t insert_pending_change(const PendingChange& change);
  void delete_pending_change(std::int64_t change_id);
  /// Makes the table of `change`, or else its pending deletion, refer to the directory's new path.
  void record_move(const PendingChange& change);

 private:
  using RowConsumer = absl::FunctionRef<void(const sqlite::Cursor&)>;

  /// Returns false if there is no catalog yet.
  bool open();
  /// Returns false for an empty file. Throws for a file of another program, or of a newer version.
  bool check_format();
  void for_each_row(std::string_view sql, sqlite::Parameters parameters, RowConsumer consume);
  std::vector<DatabaseRecord> read_databases(std::string_view condition, sqlite::Parameters parameters);
  std::vector<TableRecord> read_tables(std::string_view condition, sqlite::Parameters parameters);
  void write_partitions(std::int64_t table_id, const TableDefinition& old_definition,
                        const TableDefinition& definition);
  DatabaseRecord make_default_database() const;
  std::string get_path() const;

  std::string directory_;
  std::optional<sqlite::Connection> connection_;
  bool is_initialized_ = false;
};

}  // namespace tenon::warehouse
