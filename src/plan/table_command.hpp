#pragma once

#include "catalog/table_change.hpp"
#include "catalog/table_identifier.hpp"
#include "plan/ast.hpp"

// The statements that create, alter and write tables. A table may be named by its path, as in delta.`path`.
namespace tenon::ast {

/// An item of PARTITION (...).
struct PartitionItem {
  std::string column;
  /// A constant. Null if the item has only the name.
  ExprPtr value{};
};

using PartitionSpec = std::vector<PartitionItem>;

struct CreateTable {
  enum class Mode : std::uint8_t { Create, CreateIfNotExists, Replace, CreateOrReplace };

  TableIdentifier identifier{};
  Mode mode = Mode::Create;
  /// As the user wrote it: an empty format is the default one, an empty location makes a managed table, a location may
  /// be relative, names may differ in letter case, and types may have CHAR and VARCHAR.
  TableDefinition definition{};
  /// AS query. Null for none.
  RelationPtr query{};
  /// OPTIONS whose values are constant expressions other than literals.
  std::map<std::string, ExprPtr> computed_options{};
  /// For the write of `query`. They are not stored.
  TableProperties write_options{};
  /// LIKE: the table whose definition is copied, except for what `definition` has.
  std::optional<TableIdentifier> source_table{};
};

struct AlterTable {
  TableIdentifier identifier;
  std::vector<TableChange> changes;
};

struct Insert {
  enum class Mode : std::uint8_t {
    Append,
    /// INSERT OVERWRITE: `partition` and the partition overwrite mode choose the rows that are replaced.
    Overwrite,
    /// Replaces the rows that satisfy `condition`.
    ReplaceWhere,
    /// Replaces the partitions that `query` has.
    OverwritePartitions,
  };

  TableIdentifier identifier{};
  RelationPtr query{};
  Mode mode = Mode::Append;
  PartitionSpec partition{};
  bool if_partition_not_exists = false;
  /// The column list. Empty for none.
  Names columns{};
  bool matches_by_name = false;
  bool evolves_schema = false;
  ExprPtr condition{};
  /// The SQL text of `condition`.
  std::string condition_text{};
  TableProperties options{};
};

/// INSERT OVERWRITE DIRECTORY.
struct InsertDirectory {
  std::string path{};
  std::string format{};
  TableProperties options{};
  RelationPtr query{};
};

/// FROM ... INSERT ... INSERT ...
struct MultiInsert {
  std::vector<std::variant<Insert, InsertDirectory>> inserts;
};

struct TruncateTable {
  TableIdentifier identifier;
  PartitionSpec partition{};
};

struct AddPartitions {
  struct Partition {
    PartitionSpec spec;
    std::optional<std::string> location{};
  };

  TableIdentifier identifier{};
  std::vector<Partition> partitions{};
  bool if_not_exists = false;
};

struct DropPartitions {
  TableIdentifier identifier{};
  std::vector<PartitionSpec> partitions{};
  bool if_exists = false;
};

struct RenamePartition {
  TableIdentifier identifier;
  PartitionSpec from;
  PartitionSpec to;
};

struct SetPartitionLocation {
  TableIdentifier identifier;
  PartitionSpec partition;
  std::string location;
};

/// MSCK REPAIR TABLE, and ALTER TABLE ... RECOVER PARTITIONS.
struct RepairTable {
  TableIdentifier identifier;
  bool adds_partitions = true;
  bool drops_partitions = false;
};

struct ShowPartitions {
  TableIdentifier identifier;
  PartitionSpec partition{};
};

struct AnalyzeTable {
  TableIdentifier identifier{};
  PartitionSpec partition{};
  /// False for NOSCAN.
  bool counts_rows = true;
  /// FOR COLUMNS. Empty for FOR ALL COLUMNS.
  std::optional<Names> columns{};
};

struct AnalyzeTables {
  Namespace namespace_parts{};
  bool counts_rows = true;
};

struct TableCommand {
  std::variant<CreateTable, AlterTable, Insert, InsertDirectory, MultiInsert, TruncateTable, AddPartitions,
               DropPartitions, RenamePartition, SetPartitionLocation, RepairTable, ShowPartitions, AnalyzeTable,
               AnalyzeTables>
      node;
  /// EXPLAIN: it returns a description, and changes nothing.
  bool is_explained = false;
};

/// Makes the tables of `with` visible to each query of `command`.
void add_common_tables(TableCommand& command, const With& with);

}  // namespace tenon::ast
