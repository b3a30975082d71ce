#pragma once

#include <optional>
#include <variant>

#include "plan/table_command.hpp"

// The statements that maintain or describe a Delta table. A table that is written as 'path' has the namespace
// kDetectedFormatNamespace.
namespace tenon::ast {

struct PartitionFilter {
  ExprPtr condition;
  /// For the table's history.
  std::string text;
};

/// OPTIMIZE, or REORG TABLE.
struct OptimizeTable {
  TableIdentifier table;
  std::vector<PartitionFilter> filters{};
  /// Each is a path of field names.
  std::vector<Names> zorder_columns{};
  bool is_full = false;
  /// REORG TABLE ... APPLY (PURGE).
  bool is_purge = false;
};

struct VacuumTable {
  TableIdentifier table;
  std::optional<double> retention_hours{};
  bool is_dry_run = false;
  /// True for LITE, and false for FULL.
  std::optional<bool> is_lite{};
};

struct DescribeHistory {
  TableIdentifier table;
  std::optional<int> limit{};
};

struct DescribeDetail {
  TableIdentifier table;
};

/// VERSION AS OF, or TIMESTAMP AS OF with the timestamp's text.
using VersionOrTimestamp = std::variant<std::int64_t, std::string>;

struct RestoreTable {
  TableIdentifier table;
  VersionOrTimestamp as_of;
};

struct ConvertToDelta {
  TableIdentifier table;
  std::optional<StructType> partition_schema{};
  bool collects_statistics = true;
};

/// SHALLOW CLONE.
struct CloneTable {
  TableIdentifier target;
  CreateTable::Mode mode = CreateTable::Mode::Create;
  TableIdentifier source{};
  std::optional<VersionOrTimestamp> as_of{};
  TableProperties properties{};
  /// Empty for a managed table, or for a `target` that is a path.
  std::string location{};
};

struct GenerateManifest {
  TableIdentifier table;
  std::string mode;
};

struct MaintenanceCommand {
  std::variant<OptimizeTable, VacuumTable, DescribeHistory, DescribeDetail, RestoreTable, ConvertToDelta, CloneTable,
               GenerateManifest>
      node;
};

}  // namespace tenon::ast
