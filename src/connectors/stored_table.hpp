#pragma once

#include "catalog/table_definition.hpp"
#include "connectors/query_runner.hpp"

// What DDL and DML statements need from a table's format. A catalog stores only the TableDefinition.
namespace tenon {

class RowTransaction;
struct TableChange;

/// The statement or method that a write comes from. Each has its own rules for matching and casting columns.
enum class WriteOrigin : std::uint8_t {
  /// SQL, and DataFrameWriter.insertInto.
  Sql,
  /// DataFrameWriter.save and saveAsTable.
  Save,
  /// DataFrameWriterV2.
  WriteTo,
};

/// INSERT, or a write of a DataFrame.
struct TableWrite {
  enum class Mode : std::uint8_t {
    Append,
    /// Replaces the rows that satisfy `overwrite_condition`, or all rows if it is null.
    Overwrite,
    /// Replaces the partitions that `rows` has.
    OverwritePartitions,
  };

  /// The table matches these columns to its own and casts them, since it may evolve its schema or generate columns.
  ast::RelationPtr rows;
  Mode mode = Mode::Append;
  ast::ExprPtr overwrite_condition{};
  /// The SQL text of `overwrite_condition`.
  std::string overwrite_condition_text{};
  bool matches_by_name = false;
  Options options{};
  WriteOrigin origin = WriteOrigin::Sql;
  /// The statement has a column list or static partition values. `rows` then has the table's names, matches_by_name
  /// is true, and nested fields are matched by position. A column that is absent gets its default or generated value.
  bool has_column_list = false;
  /// WITH SCHEMA EVOLUTION.
  bool evolves_schema = false;
  /// From partitionBy and clusterBy. Unless they are empty, they must equal the table's, or replace them with the
  /// schema.
  ast::Names partition_columns{};
  std::vector<ast::Names> clustering_columns{};
  /// For error messages, in backquotes.
  std::string table_name{};
};

/// A table as of when it was loaded. One command uses it.
class StoredTable {
 public:
  virtual ~StoredTable() = default;

  virtual const TableDefinition& get_definition() const = 0;
  /// `options` may select another version, as `versionAsOf` does.
  virtual TableProviderPtr open(const Options& options, const Settings& settings) const = 0;
  virtual void write(const TableWrite& write, const QueryRunner& runner) = 0;
  /// Applies all of `changes` or none. get_definition then returns the new definition.
  virtual void alter(const std::vector<TableChange>& changes, const QueryRunner& runner) = 0;
  /// Returns null if the format cannot update or delete rows.
  virtual std::unique_ptr<RowTransaction> begin_row_transaction(const QueryRunner& runner) = 0;
};

using StoredTablePtr = std::unique_ptr<StoredTable>;

/// CREATE TABLE or REPLACE TABLE, with or without rows.
struct TableCreation {
  /// With `rows`, its schema is theirs. Otherwise an empty schema adopts the data at the location.
  TableDefinition definition;
  /// Null for no rows.
  ast::RelationPtr rows{};
  bool replaces_existing = false;
  /// False if the user chose the location.
  bool is_managed = false;
  Options write_options{};
  WriteOrigin origin = WriteOrigin::Sql;
  /// Set for DataFrameWriter.save, whose first commit is a write in this mode, and not a CREATE TABLE. Unless the
  /// connector stores_definition(), it is also set for saveAsTable.
  std::optional<SaveMode> save_mode{};
  /// With `replaces_existing`: REPLACE TABLE without CREATE OR.
  bool requires_existing = false;
  /// For error messages, in backquotes.
  std::string table_name{};
};

/// A table format: directories of files, or Delta Lake.
class TableConnector {
 public:
  virtual ~TableConnector() = default;

  /// Returns true if the files at the location define the table, so that a catalog's copy of the schema may be stale.
  virtual bool stores_definition() const = 0;
  /// If stores_definition(), it needs only the location, and returns null if there is no table there.
  virtual StoredTablePtr load_table(const TableDefinition& definition, const Settings& settings) const = 0;
  virtual StoredTablePtr create_table(const TableCreation& creation, const QueryRunner& runner) const = 0;
};

/// Ignores letter case. Throws if there is no such format.
const TableConnector& get_table_connector(std::string_view format);

}  // namespace tenon
