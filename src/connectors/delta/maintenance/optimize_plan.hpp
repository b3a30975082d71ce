#pragma once

#include "connectors/delta/maintenance/maintenance.hpp"

namespace tenon::delta {

// The tags of a clustered file. The files that were clustered together form a cube.
inline constexpr const char* kCubeIdTag = "ZCUBE_ID";
inline constexpr const char* kCubeColumnsTag = "ZCUBE_ZORDER_BY";

/// Indices into Snapshot::get_files.
using FileIndices = std::vector<std::size_t>;

/// The files that one OPTIMIZE or REORG rewrites.
struct OptimizePlan {
  enum class Strategy : std::uint8_t { Compaction, ZOrder, Clustering };

  /// Returns the JSON array of the dotted names of `columns`.
  std::string format_columns() const;

  Strategy strategy = Strategy::Compaction;
  /// The columns to order the rows by, as the schema spells them.
  std::vector<ast::Names> columns{};
  /// The files of the selected partitions.
  FileIndices considered_files{};
  /// The files of a bin are in one partition, and are rewritten together.
  std::vector<FileIndices> bins{};
  std::size_t partition_count = 0;
  std::int64_t max_file_size = 0;
};

/// Throws if `command` is not valid for the table.
OptimizePlan plan_optimize(const Snapshot& snapshot, const ast::OptimizeTable& command, const QueryRunner& runner);

/// Returns nullopt unless `file` is clustered by `columns`, which are from OptimizePlan::format_columns.
std::optional<std::string> find_cube_id(const AddFile& file, const std::string& columns);
std::int64_t sum_file_sizes(const std::vector<AddFilePtr>& files, const FileIndices& indices);

/// What OPTIMIZE has done.
struct OptimizeOutcome {
  const Snapshot& snapshot;
  const OptimizePlan& plan;
  std::int64_t start_millis;
  std::vector<AddFile> added_files{};
  FileIndices removed_files{};
};

// optimize_metrics.cpp
std::map<std::string, std::int64_t> make_commit_metrics(const OptimizeOutcome& outcome, const Settings& settings);
MaintenanceResult make_optimize_result(const OptimizeOutcome& outcome, const Settings& settings);

}  // namespace tenon::delta
