#include "commands/dml/merge_source.hpp"

#include <algorithm>

#include "commands/dml/change_plan.hpp"
#include "commands/run_query.hpp"
#include "common/errors.hpp"
#include "execution/spill/materialized_rows.hpp"
#include "functions/functions.hpp"
#include "optimizer/comparisons.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// Sorting one key costs about as much as scanning this many bytes of the target's files for a join.
constexpr std::size_t kScannedBytesPerSortedKey = 256;
/// The keys are sorted only if the memory limit has this many bytes for each.
constexpr std::size_t kMinMemoryBytesPerKey = 256;

/// Returns true if the bounds of a file are in the order in which such keys sort.
bool has_comparable_bounds(const DataType& type) {
  return !is_nested(type) && !is_floating(type) && is_orderable(type) && type.collation().empty();
}

}  // namespace

MergeSource::MergeSource(const ResolvedStatement& statement, const PlanPtr& plan, const Settings& settings)
    : statement_(statement), settings_(settings) {
  ColumnSet referenced_columns;
  const PlanPtr source = find_source(plan, referenced_columns);
  Exprs columns = get_output_columns(source);
  std::erase_if(columns, [&](const ExprPtr& column) { return referenced_columns.erase(column->id) == 0; });
  const Query query = make_query_of_columns(source, std::move(columns));
  SpillableBatches batches = store_result(query, settings);
  row_count_ = get_total_row_count(batches);
  scan_ = make_plan(plan::Scan{make_spillable_table(query.schema, std::move(batches)), query.columns});
}

bool MergeSource::is_marker_node(const Plan& node) const {
  const auto* project = node.as<plan::Project>();
  return project && !project->assignments.empty() && project->assignments[0].column->id == statement_.source_marker->id;
}

PlanPtr MergeSource::find_source(const PlanPtr& plan, ColumnSet& referenced_columns) const {
  check_stack_depth();
  if (is_marker_node(*plan)) return plan->input();
  for (const ExprPtr& expr : get_used_exprs(*plan)) add_references(expr, referenced_columns);
  PlanPtr source;
  for (const PlanPtr& input : plan->inputs) {
    if (PlanPtr found = find_source(input, referenced_columns)) source = std::move(found);
  }
  return source;
}

PlanPtr MergeSource::substitute_source(const PlanPtr& plan) const {
  if (is_marker_node(*plan)) return with_inputs(plan, {scan_});
  return map_inputs(plan, [&](const PlanPtr& input) { return substitute_source(input); });
}

// The join's runtime filter has only the range of integer keys, which a few new keys extend over the whole table. It
// also reaches neither a cluster's tasks nor a join that spills.
FileIndices MergeSource::skip_files(const FileIndices& files, const RowTarget& target) const {
  const RowTransaction& transaction = target.get_transaction();
  if (statement_.has_clause(MatchKind::NotMatchedBySource) || !is_worth_sorting_keys(files, transaction)) return files;
  const Exprs& target_columns = target.get_scan().columns;
  std::vector<ColumnFilter> filters;
  for (const ExprPtr& condition : statement_.conditions) {
    const auto keys = match_equi_join_keys(condition, get_column_ids(target_columns), get_output_ids(scan_));
    if (!keys || !condition->is_call("=")) continue;
    const auto& [target_key, source_key] = *keys;
    if (!target_key->is_column() || !has_comparable_bounds(target_key->type) || can_fail(source_key)) continue;
    const auto column = std::ranges::find(target_columns, target_key->id, &Expr::id);
    filters.push_back({.column_index = static_cast<std::size_t>(column - target_columns.begin()),
                       .op = ColumnFilter::Operator::In,
                       .value = collect_sorted_keys(source_key)});
    if (filters.back().value.size == 0) return {};
  }
  if (filters.empty()) return files;
  FileIndices remaining_files;
  std::ranges::set_intersection(files, transaction.find_files(filters), std::back_inserter(remaining_files));
  return remaining_files;
}

bool MergeSource::is_worth_sorting_keys(const FileIndices& files, const RowTransaction& transaction) const {
  if (files.size() < 2 || row_count_ > settings_.memory_limit / kMinMemoryBytesPerKey) return false;
  std::size_t byte_count = 0;
  for (const std::size_t file_index : files) byte_count += transaction.get_file_size(file_index);
  return row_count_ <= byte_count / kScannedBytesPerSortedKey;
}

/// The result has no NULL.
Vector MergeSource::collect_sorted_keys(const ExprPtr& key) const {
  const ExprPtr column = make_column("key", key->type);
  const PlanPtr keys =
      make_filter_plan(make_project_plan(scan_, {{column, key}}), {bind_call("isnotnull", {column}, settings_)});
  const Query query = make_query_of_columns(make_plan(plan::Sort{{{column}}}, {keys}), {column});
  return concat_column(key->type, collect_query(query, settings_), 0);
}

}  // namespace tenon
