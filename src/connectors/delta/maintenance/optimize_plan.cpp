#include "connectors/delta/maintenance/optimize_plan.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "catalog/table_identifier.hpp"
#include "common/errors.hpp"
#include "common/json_text.hpp"
#include "common/number_parsing.hpp"
#include "common/strings.hpp"
#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/log/table_features.hpp"
#include "connectors/delta/read/snapshot_scan.hpp"
#include "connectors/delta/write/clustering.hpp"
#include "connectors/delta/write/field_paths.hpp"
#include "connectors/delta/write/file_statistics.hpp"
#include "connectors/delta/write/partition_filter.hpp"
#include "filesystem/file_system.hpp"
#include "formats/parquet/footer_summary.hpp"
#include "runtime/parallel.hpp"

namespace tenon::delta {
namespace {

using Strategy = OptimizePlan::Strategy;

std::string get_optimize_setting_key(std::string_view name) {
  return "spark.databricks.delta.optimize." + std::string(name);
}

ast::Names resolve_zorder_column(const Snapshot& snapshot, const ast::Names& path, const Settings& settings) {
  ast::Names resolved;
  DataType type = DataType::structOf(snapshot.get_schema().fields);
  for (const std::string& name : path) {
    const auto field = std::ranges::find_if(
        type.fields(), [&](const StructField& candidate) { return settings.is_same_name(candidate.name, name); });
    if (type != TypeId::Struct || field == type.fields().end()) {
      throw_error("DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST", "Z-Ordering column {} does not exist in data schema.",
                  join_strings(path, "."));
    }
    resolved.push_back(field->name);
    type = DataType(field->dataType);
  }
  if (std::ranges::contains(snapshot.get_metadata().partition_columns, resolved[0])) {
    throw_error("DELTA_ZORDERING_ON_PARTITION_COLUMN",
                "{} is a partition column. Z-Ordering can only be performed on data columns.", resolved[0]);
  }
  const auto is_within_column = [&](const FieldPath& field) { return has_path_prefix(field, resolved); };
  if (settings.get_bool(get_optimize_setting_key("zorder.checkStatsCollection.enabled")) &&
      std::ranges::none_of(get_indexed_fields(snapshot.get_schema(), snapshot.get_metadata()), is_within_column)) {
    throw_error("DELTA_ZORDERING_ON_COLUMN_WITHOUT_STATS",
                "Z-Ordering on {} would skip no file, since the table has no statistics for it. Add it to the table "
                "property delta.dataSkippingStatsColumns.",
                quote_qualified_name(resolved));
  }
  return resolved;
}

void choose_strategy(const Snapshot& snapshot, const ast::OptimizeTable& command, const Settings& settings,
                     OptimizePlan& plan) {
  if (supports_feature(snapshot.get_protocol(), "clustering")) {
    if (!command.filters.empty())
      throw_error("DELTA_CLUSTERING_WITH_PARTITION_PREDICATE", "A clustered table has no partitions. Remove WHERE.");
    if (!command.zorder_columns.empty()) {
      throw_error("DELTA_CLUSTERING_WITH_ZORDER_BY",
                  "A clustered table is ordered by its clustering columns. Remove ZORDER BY.");
    }
    if (!command.is_purge) plan.columns = get_clustering_columns(snapshot);
    if (!plan.columns.empty()) plan.strategy = Strategy::Clustering;
  }
  if (command.is_full && plan.strategy != Strategy::Clustering)
    throw_error("DELTA_OPTIMIZE_FULL_NOT_SUPPORTED", "OPTIMIZE FULL needs a table that has clustering columns.");
  for (const ast::Names& column : command.zorder_columns) {
    plan.strategy = Strategy::ZOrder;
    plan.columns.push_back(resolve_zorder_column(snapshot, column, settings));
  }
}

void check_no_subquery(const ast::Expr& expr) {
  check_stack_depth();
  if (expr.as<ast::Subquery>())
    throw_error("DELTA_UNSUPPORTED_SUBQUERY_IN_PARTITION_PREDICATES", "A partition predicate cannot have a subquery.");
  for (const ast::ExprPtr& arg : expr.args) check_no_subquery(*arg);
}

FileIndices select_partitions(const Snapshot& snapshot, const std::vector<ast::PartitionFilter>& filters,
                              const QueryRunner& runner) {
  ast::ExprPtr condition;
  for (const ast::PartitionFilter& filter : filters) {
    check_no_subquery(*filter.condition);
    condition = condition ? ast::make_conjunction("and", condition, filter.condition) : filter.condition;
  }
  const PartitionFilter filter(condition, snapshot, runner);
  if (!filter.is_exact()) {
    const std::vector<std::string>& partition_columns = snapshot.get_metadata().partition_columns;
    std::vector<FieldPath> columns = get_referenced_fields(condition, snapshot.get_schema());
    std::erase_if(columns, [&](const FieldPath& path) { return std::ranges::contains(partition_columns, path[0]); });
    throw_error("DELTA_NON_PARTITION_COLUMN_REFERENCE",
                "Predicate references non-partition column '{}'. Only the partition columns may be referenced: [{}].",
                columns.empty() ? filters[0].text : format_field_paths(columns)[0],
                join_strings(partition_columns, ", "));
  }
  return filter.select_files(get_file_pointers(snapshot.get_files(runner.get_settings())));
}

FileIndices select_small_files(const std::vector<AddFilePtr>& files, FileIndices indices, const Settings& settings) {
  const std::int64_t min_file_size = settings.get_int(get_optimize_setting_key("minFileSize"));
  const double max_deleted_ratio =
      parse_floating<double>(settings.get_string(get_optimize_setting_key("maxDeletedRowsRatio"))).value_or(0);
  std::erase_if(indices, [&](std::size_t index) {
    const AddFile& file = *files[index];
    if (file.size < min_file_size) return false;
    if (!file.deletion_vector) return true;
    const auto row_count = static_cast<double>(find_record_count(file.stats).value_or(0));
    return static_cast<double>(file.deletion_vector->cardinality) <= max_deleted_ratio * row_count;
  });
  return indices;
}

bool has_dropped_field(const DataType& file_type, const DataType& table_type) {
  return std::ranges::any_of(file_type.fields(), [&](const StructField& field) {
    const auto table_field = std::ranges::find(table_type.fields(), field.name, &StructField::name);
    return table_field == table_type.fields().end() || has_dropped_field(field.dataType, table_field->dataType);
  });
}

/// Returns the files that still store deleted rows or dropped columns.
FileIndices select_files_to_purge(const Snapshot& snapshot, FileIndices indices, const Settings& settings) {
  const std::vector<AddFilePtr>& files = snapshot.get_files(settings);
  StructType stored_schema = snapshot.get_physical_schema();
  const DataType table_type = DataType::structOf(stored_schema.add(kChangeTypeColumn, StringType).fields);
  std::vector<std::uint8_t> needs_purge(files.size());
  parallel_for(std::max(settings.thread_count, kConcurrentRequestCount), indices.size(), [&](std::size_t i) {
    const AddFile& file = *files[indices[i]];
    needs_purge[indices[i]] =
        file.deletion_vector ||
        (snapshot.get_column_mapping_mode() != ColumnMappingMode::None &&
         has_dropped_field(read_parquet_row_type(resolve_path(snapshot.get_table_path(), file.path), settings),
                           table_type));
  });
  std::erase_if(indices, [&](std::size_t index) { return !needs_purge[index]; });
  return indices;
}

/// Returns the files that are not clustered, and the small cubes. With `is_full`, also the cubes of other columns.
FileIndices select_files_to_cluster(const std::vector<AddFilePtr>& files, const OptimizePlan& plan, bool is_full,
                                    const Settings& settings) {
  const std::string columns = plan.format_columns();
  FileIndices selected;
  std::map<std::string, FileIndices> cubes;
  for (const std::size_t index : plan.considered_files) {
    const AddFile& file = *files[index];
    if (const std::optional<std::string> cube_id = find_cube_id(file, columns)) {
      cubes[*cube_id].push_back(index);
    } else if (is_full || (!file.tags.contains(kCubeIdTag) && !file.clustering_provider)) {
      selected.push_back(index);
    }
  }
  const std::int64_t min_cube_size =
      settings.get_int(get_optimize_setting_key("clustering.mergeStrategy.minCubeSize.threshold"));
  std::erase_if(cubes, [&](const auto& cube) { return sum_file_sizes(files, cube.second) >= min_cube_size; });
  if (selected.empty() && cubes.size() == 1) return {};
  for (const FileIndices& cube : cubes | std::views::values) selected.append_range(cube);
  return selected;
}

std::int64_t get_max_bin_size(const OptimizePlan& plan, const Settings& settings) {
  if (plan.strategy == Strategy::Compaction) return plan.max_file_size;
  if (plan.strategy == Strategy::ZOrder) return std::numeric_limits<std::int64_t>::max();
  return std::max(settings.get_int(get_optimize_setting_key("clustering.mergeStrategy.minCubeSize.targetCubeSize")),
                  settings.get_int(get_optimize_setting_key("clustering.mergeStrategy.minCubeSize.threshold")));
}

std::vector<FileIndices> pack_bins(const std::vector<AddFilePtr>& files, const FileIndices& indices,
                                   std::int64_t max_bin_size) {
  std::vector<FileIndices> bins;
  std::int64_t bin_size = 0;
  for (const std::size_t index : indices) {
    if (bins.empty() || files[index]->size > max_bin_size - bin_size) {
      bins.emplace_back();
      bin_size = 0;
    }
    bins.back().push_back(index);
    bin_size += files[index]->size;
  }
  // Within a bin, the rows keep the order of the table.
  for (FileIndices& bin : bins) std::ranges::sort(bin);
  return bins;
}

}  // namespace

std::string OptimizePlan::format_columns() const { return to_json_string_array(format_field_paths(columns)); }

std::optional<std::string> find_cube_id(const AddFile& file, const std::string& columns) {
  const auto cube_id = file.tags.find(kCubeIdTag);
  const auto cube_columns = file.tags.find(kCubeColumnsTag);
  if (cube_id == file.tags.end() || cube_columns == file.tags.end() || cube_columns->second != columns)
    return std::nullopt;
  return cube_id->second;
}

std::int64_t sum_file_sizes(const std::vector<AddFilePtr>& files, const FileIndices& indices) {
  std::int64_t size = 0;
  for (const std::size_t index : indices) size += files[index]->size;
  return size;
}

OptimizePlan plan_optimize(const Snapshot& snapshot, const ast::OptimizeTable& command, const QueryRunner& runner) {
  const Settings& settings = runner.get_settings();
  const std::vector<AddFilePtr>& files = snapshot.get_files(settings);
  OptimizePlan plan{.max_file_size =
                        std::max<std::int64_t>(settings.get_int(get_optimize_setting_key("maxFileSize")), 1)};
  choose_strategy(snapshot, command, settings, plan);
  plan.considered_files = select_partitions(snapshot, command.filters, runner);

  FileIndices selected = plan.considered_files;
  if (plan.strategy == Strategy::Clustering) {
    selected = select_files_to_cluster(files, plan, command.is_full, settings);
  } else if (plan.strategy == Strategy::Compaction) {
    selected = command.is_purge ? select_files_to_purge(snapshot, std::move(selected), settings)
                                : select_small_files(files, std::move(selected), settings);
    std::ranges::stable_sort(selected, {}, [&](std::size_t index) { return files[index]->size; });
  }

  std::map<PartitionValues, FileIndices> partitions;
  for (const std::size_t index : selected) partitions[files[index]->partition_values].push_back(index);
  const bool rewrites_single_files = plan.strategy != Strategy::Compaction || command.is_purge;
  for (const FileIndices& partition : partitions | std::views::values) {
    std::vector<FileIndices> bins = pack_bins(files, partition, get_max_bin_size(plan, settings));
    if (!rewrites_single_files) std::erase_if(bins, [](const FileIndices& bin) { return bin.size() == 1; });
    plan.partition_count += !bins.empty();
    plan.bins.append_range(bins);
  }
  return plan;
}

}  // namespace tenon::delta
