#pragma once

#include "catalog/catalog_records.hpp"
#include "connectors/delta/log/snapshot.hpp"
#include "connectors/query_runner.hpp"
#include "plan/maintenance_command.hpp"
#include "tenon/value.hpp"

// The maintenance commands. Each takes the table's latest snapshot, and ignores the table names in its `command`.
namespace tenon::delta {

/// With Delta's columns.
struct MaintenanceResult {
  StructType schema{};
  std::vector<Row> rows{};
};

/// Returns an absolute path as Hadoop prints it, such as file:/data/orders.
std::string format_location(const std::filesystem::path& path);
/// Returns the total size of the data files, in bytes.
std::int64_t get_table_size(const Snapshot& snapshot, const Settings& settings);

/// `is_distributed` is true if `runner` writes from the tasks of a cluster.
MaintenanceResult optimize_table(const SnapshotPtr& snapshot, const ast::OptimizeTable& command,
                                 const QueryRunner& runner, bool is_distributed);
MaintenanceResult vacuum_table(const SnapshotPtr& snapshot, const ast::VacuumTable& command, const QueryRunner& runner);

MaintenanceResult describe_history(const Snapshot& snapshot, std::optional<int> limit, const Settings& settings);
/// `table_name` is nullopt for a path.
MaintenanceResult describe_detail(const Snapshot& snapshot, const std::optional<std::string>& table_name,
                                  const Settings& settings);
/// For a table of another format.
MaintenanceResult describe_detail(const TableRecord& record, const std::string& table_name);
/// For a directory that is not a table.
MaintenanceResult describe_detail(const std::string& path);

/// Returns the snapshot that `as_of` selects. `latest` is the latest one.
SnapshotPtr load_snapshot_as_of(const Snapshot& latest, const ast::VersionOrTimestamp& as_of, const Settings& settings);
MaintenanceResult restore_table(const SnapshotPtr& snapshot, const ast::VersionOrTimestamp& as_of,
                                const QueryRunner& runner);
/// Creates a table at `target_path` that references the files of `source`. A table that is there must have no files.
MaintenanceResult clone_table(const Snapshot& source, const std::string& source_name,
                              const std::filesystem::path& target_path, const TableProperties& properties,
                              const QueryRunner& runner);

/// A directory of Parquet files.
struct ParquetSource {
  /// Its schema may be empty, or have only the partition columns, to take the others from the files.
  TableDefinition definition;
  /// For a table in a catalog: its name, and the paths of the files that it reads.
  std::optional<std::string> table_name{};
  std::vector<std::string> table_files{};
};

/// Writes the first commit of a table that has the files of `source`.
void convert_to_delta(const ParquetSource& source, bool collects_statistics, const QueryRunner& runner);

/// Writes `_symlink_format_manifest`, which lists the data files of each partition.
void generate_manifest(const Snapshot& snapshot, const Settings& settings);

}  // namespace tenon::delta
