#pragma once

#include "connectors/warehouse/table_directories.hpp"

namespace tenon {

/// The persistent catalog in spark.sql.warehouse.dir. An object serves one command on one thread, and any number of
/// threads and processes may have one. Only a method that adds or changes something creates the catalog's file. Each
/// method is atomic, even across a crash. An identifier has a database and a name, both normalized.
class Warehouse {
 public:
  /// Tests pass `file_system_provider` to inject faults.
  explicit Warehouse(const Settings& settings, warehouse::FileSystemProvider file_system_provider = {});

  /// For reading.
  warehouse::CatalogFile& get_catalog_file() { return catalog_; }

  /// Throws SCHEMA_NOT_FOUND.
  DatabaseRecord get_database(const std::string& name);
  /// Returns `location`, which a user gave for a database, as an absolute path.
  std::string resolve_database_location(const std::string& location) const;
  /// An empty location selects the default one. Returns false if the database exists.
  bool create_database(DatabaseRecord database);
  void update_database(const std::string& name, absl::FunctionRef<void(DatabaseRecord&)> update);
  /// Returns the tables that it dropped. Without `cascades`, it throws SCHEMA_NOT_EMPTY if there are any.
  std::vector<TableRecord> drop_database(const std::string& name, bool cascades);

  /// Waits while the table's directory is being renamed.
  std::optional<TableRecord> find_table(const TableIdentifier& identifier);
  /// `make_table` gets the table that has the name, if any, and returns nullopt to leave it. `write_data` gets the
  /// result, with a new directory as its location if it is managed and had none, and completes its definition. A
  /// managed table that keeps the old location owns it if the old table did. Returns false if nothing was created.
  bool create_table(const TableIdentifier& identifier,
                    absl::FunctionRef<std::optional<TableRecord>(const std::optional<TableRecord>&)> make_table,
                    absl::FunctionRef<void(TableRecord&)> write_data);
  void update_table(const TableIdentifier& identifier, absl::FunctionRef<void(TableRecord&)> update);
  /// In these two, `check` may throw to refuse the table.
  void rename_table(const TableIdentifier& identifier, const TableIdentifier& new_identifier,
                    absl::FunctionRef<void(const TableRecord&)> check);
  /// Returns the table that it dropped, if there was one.
  std::optional<TableRecord> drop_table(const TableIdentifier& identifier,
                                        absl::FunctionRef<void(const TableRecord&)> check);

  /// Returns false if the function exists, unless `replaces_existing`.
  bool create_function(FunctionRecord function, bool replaces_existing);
  /// Returns false if there is no such function.
  bool drop_function(const TableIdentifier& identifier);

 private:
  void create_catalog();
  TableRecord get_table(const TableIdentifier& identifier);
  /// Returns the directory that a managed table has unless that is in use.
  std::string get_default_location(const TableIdentifier& identifier);
  /// Returns the pending deletion of a directory for the new table `identifier`.
  warehouse::PendingChange reserve_directory(const TableIdentifier& identifier);
  /// These run in a transaction.
  void commit_table(const TableRecord& table, const std::optional<TableRecord>& old_table,
                    const std::optional<warehouse::PendingChange>& reservation);
  void insert_table_with_move(const TableRecord& table, bool owns_location);
  void delete_table_with_directory(const TableRecord& table);

  warehouse::CatalogFile catalog_;
  warehouse::TableDirectories directories_;
};

/// Returns `location` as a normalized path. A relative one is in `base_directory`.
std::string resolve_location(const std::string& location, const std::string& base_directory);
/// Returns true for a name that a persistent object can have: ASCII letters, digits and underscores.
bool is_valid_object_name(std::string_view name);
[[noreturn]] void throw_table_already_exists(const TableIdentifier& identifier);

}  // namespace tenon
