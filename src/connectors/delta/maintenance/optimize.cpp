#include <algorithm>

#include "common/clock.hpp"
#include "common/json_text.hpp"
#include "common/uuid.hpp"
#include "connectors/clustering_key.hpp"
#include "connectors/delta/maintenance/optimize_plan.hpp"
#include "connectors/delta/read/snapshot_scan.hpp"
#include "connectors/delta/write/transaction.hpp"
#include "vector/values.hpp"

namespace tenon::delta {
namespace {

constexpr const char* kBinIndexColumn = "__bin_index";

ast::RelationPtr sort_rows_by(const ast::RelationPtr& rows, const ast::Exprs& values, bool is_global) {
  ast::Sort sort{.is_global = is_global};
  for (const ast::ExprPtr& value : values) sort.keys.push_back(ast::make_expr(ast::Ordering{}, {value}));
  return ast::make_relation(std::move(sort), {rows});
}

/// Writes the rows of an OptimizePlan's bins to new files. The queries spill as any others do.
class BinRewriter {
 public:
  BinRewriter(Transaction& transaction, const OptimizePlan& plan, bool is_distributed)
      : transaction_(transaction), plan_(plan), is_distributed_(is_distributed) {}

  /// The bins that become one file each share a query, since there may be thousands of them.
  std::vector<AddFile> rewrite_bins() {
    std::vector<AddFile> added_files;
    std::vector<FileIndices> single_file_bins;
    for (const FileIndices& bin : plan_.bins) {
      const std::int64_t file_count = sum_file_sizes(get_files(), bin) / plan_.max_file_size;
      const bool is_ordered = plan_.strategy != OptimizePlan::Strategy::Compaction;
      if (plan_.strategy == OptimizePlan::Strategy::Clustering || (is_ordered && file_count > 1)) {
        added_files.append_range(write_ranges(bin, std::max<std::int64_t>(file_count, 1)));
      } else {
        single_file_bins.push_back(bin);
      }
    }
    if (!single_file_bins.empty()) added_files.append_range(write_file_per_bin(single_file_bins));
    return added_files;
  }

 private:
  const std::vector<AddFilePtr>& get_files() const {
    return transaction_.get_snapshot()->get_files(transaction_.get_settings());
  }

  TableProviderPtr open_data_files(const FileIndices& indices) const {
    return open_snapshot(transaction_.get_snapshot(), {.file_indices = indices, .has_row_ids = true},
                         transaction_.get_settings());
  }

  ast::RelationPtr select_table_columns(const TableProviderPtr& table, const ast::Exprs& extra_columns) const {
    ast::Select select;
    for (const StructField& column : transaction_.get_schema().fields)
      select.items.push_back(ast::make_column_name(column.name));
    select.items.append_range(extra_columns);
    return ast::make_relation(std::move(select), {ast::make_relation(ast::Source{table})});
  }

  ast::ExprPtr make_sort_key(const TableProviderPtr& table) const {
    ast::Exprs columns;
    for (const ast::Names& column : plan_.columns) columns.push_back(ast::make_expr(ast::Name{column}));
    const bool is_zorder = plan_.strategy == OptimizePlan::Strategy::ZOrder;
    return make_clustering_key(select_table_columns(table, {}), table->estimate_row_count(), columns,
                               is_zorder ? SpaceFillingCurve::ZOrder : SpaceFillingCurve::Hilbert,
                               transaction_.get_runner());
  }

  std::vector<AddFile> write_file_per_bin(const std::vector<FileIndices>& bins) {
    FileIndices indices;
    Array bin_by_file(get_files().size(), 0);
    for (std::size_t i = 0; i < bins.size(); ++i) {
      indices.append_range(bins[i]);
      for (const std::size_t index : bins[i]) bin_by_file[index] = static_cast<std::int32_t>(i);
    }
    const TableProviderPtr table = open_data_files(indices);
    const ast::ExprPtr bin_index = ast::make_call(
        "get", {ast::make_literal(make_constant_vector(bin_by_file)), ast::make_column_name(kFileIndexColumn)});
    ast::RelationPtr rows = select_table_columns(table, {ast::make_alias(bin_index, kBinIndexColumn)});
    const ast::ExprPtr bin_column = ast::make_column_name(kBinIndexColumn);
    FileWriteOptions options{.data_change = false, .target_file_bytes = 0};
    if (is_distributed_) {
      // Several tasks may read one bin, so a shuffle brings its rows together.
      const ast::Repartition by_bin{.kind = RepartitionKind::Assigned, .count = std::ssize(bins), .keys = {bin_column}};
      rows = ast::make_relation(ast::Drop{.names = {kBinIndexColumn}}, {ast::make_relation(by_bin, {rows})});
      if (!plan_.columns.empty()) rows = sort_rows_by(rows, {make_sort_key(table)}, false);
      options.observes_partitions = true;
    } else {
      // The scan is already in the order of the bins.
      if (!plan_.columns.empty()) rows = sort_rows_by(rows, {bin_column, make_sort_key(table)}, true);
      options.has_file_ids = true;
    }
    return transaction_.write_files(rows, options);
  }

  std::vector<AddFile> write_ranges(const FileIndices& bin, std::int64_t file_count) {
    const TableProviderPtr table = open_data_files(bin);
    const ast::ExprPtr key = make_sort_key(table);
    const ast::Repartition ranges{
        .kind = RepartitionKind::Range, .count = file_count, .keys = {ast::make_expr(ast::Ordering{}, {key})}};
    FileWriteOptions options{.data_change = false, .observes_partitions = true, .target_file_bytes = 0};
    if (plan_.strategy == OptimizePlan::Strategy::Clustering) {
      options.tags = {{kCubeIdTag, generate_uuid()}, {kCubeColumnsTag, plan_.format_columns()}};
      options.clustering_provider = "liquid";
    }
    const ast::RelationPtr rows = ast::make_relation(ranges, {select_table_columns(table, {})});
    return transaction_.write_files(sort_rows_by(rows, {key}, false), options);
  }

  Transaction& transaction_;
  const OptimizePlan& plan_;
  bool is_distributed_;
};

OperationSummary describe_optimize(const ast::OptimizeTable& command, const OptimizePlan& plan) {
  std::vector<std::string> predicates;
  for (const ast::PartitionFilter& filter : command.filters) predicates.push_back(filter.text);
  OperationSummary summary{.name = command.is_purge ? "REORG" : "OPTIMIZE",
                           .parameters = {{"predicate", to_json_string_array(predicates)}}};
  if (command.is_purge) {
    summary.parameters["applyPurge"] = "true";
    return summary;
  }
  const bool is_clustering = plan.strategy == OptimizePlan::Strategy::Clustering;
  summary.parameters["auto"] = "false";
  summary.parameters["zOrderBy"] = is_clustering ? "[]" : plan.format_columns();
  summary.parameters["clusterBy"] = is_clustering ? plan.format_columns() : "[]";
  if (is_clustering) summary.parameters["isFull"] = to_json_boolean(command.is_full);
  return summary;
}

}  // namespace

MaintenanceResult optimize_table(const SnapshotPtr& snapshot, const ast::OptimizeTable& command,
                                 const QueryRunner& runner, bool is_distributed) {
  const std::int64_t start_millis = get_current_millis();
  const Settings& settings = runner.get_settings();
  Transaction transaction(snapshot, runner);
  const OptimizePlan plan = plan_optimize(*snapshot, command, runner);
  OptimizeOutcome outcome{.snapshot = *snapshot, .plan = plan, .start_millis = start_millis};
  if (plan.bins.empty()) return make_optimize_result(outcome, settings);

  outcome.added_files = BinRewriter(transaction, plan, is_distributed).rewrite_bins();
  for (const FileIndices& bin : plan.bins) outcome.removed_files.append_range(bin);
  for (const std::size_t index : outcome.removed_files) {
    const AddFile& file = *snapshot->get_files(settings)[index];
    transaction.record_read_file(file);
    transaction.remove_file(file, false);
  }
  OperationSummary summary = describe_optimize(command, plan);
  summary.metrics = make_commit_metrics(outcome, settings);
  transaction.commit(summary);
  return make_optimize_result(outcome, settings);
}

}  // namespace tenon::delta
