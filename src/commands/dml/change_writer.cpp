#include "commands/dml/change_writer.hpp"

#include <ranges>

#include "cluster/cluster.hpp"
#include "commands/run_query.hpp"
#include "connectors/materialized_relation.hpp"
#include "execution/spill/materialized_rows.hpp"
#include "functions/functions.hpp"

// A rewrite is one UNION ALL: for each file its remaining rows and then its updated ones, and last the inserted rows.
// Each file thus keeps its range of keys, and no row is joined a second time.
namespace tenon {
namespace {

/// Smaller files are rewritten together with the next ones.
constexpr std::size_t kMinRewrittenFileBytes = 8 << 20;

using Relations = std::vector<ast::RelationPtr>;

ast::RelationPtr select_columns(const PlanPtr& plan, const Exprs& columns) {
  return ast::make_relation(ast::Resolved{make_analyzed({plan, make_named_columns(columns)})});
}

ast::RelationPtr append_column(const ast::RelationPtr& rows, const ast::ExprPtr& value, const std::string& name) {
  return ast::make_relation(ast::Select{{ast::make_expr(ast::Star{}), ast::make_alias(value, name)}}, {rows});
}

ast::RelationPtr add_file_id(const ast::RelationPtr& rows, std::size_t file_id) {
  return append_column(rows, ast::make_int_literal(static_cast<std::int32_t>(file_id)), "file_id");
}

ast::RelationPtr add_change_type(const ast::RelationPtr& rows, std::string_view change_type) {
  return append_column(rows, ast::make_string_literal(change_type), kChangeTypeColumn);
}

ast::RelationPtr make_union_all(Relations inputs) {
  return inputs.size() == 1 ? inputs[0] : ast::make_relation(ast::SetOperation{}, std::move(inputs));
}

}  // namespace

ChangeWriter::ChangeWriter(const ResolvedStatement& statement, const ChangePlan& change_plan, const RowTarget& target,
                           const QueryRunner& runner)
    : statement_(statement),
      change_plan_(change_plan),
      target_(target),
      transaction_(target.get_transaction()),
      runner_(runner),
      settings_(runner.get_settings()) {}

/// A recomputable statement stores no value, however many rows it changes.
Exprs ChangeWriter::get_stored_values() const {
  Exprs values;
  if (statement_.is_recomputable) return values;
  if (statement_.has_action(RowAction::Update) || statement_.has_action(RowAction::Insert))
    values = change_plan_.new_columns;
  if (transaction_.records_changes()) values.append_range(change_plan_.old_columns);
  return values;
}

RowChanges ChangeWriter::collect_changes(const PlanPtr& rows) const {
  std::vector<RowAction> stored_actions;
  if (!statement_.is_recomputable) {
    stored_actions = {RowAction::Update, RowAction::Insert};
    if (transaction_.records_changes()) stored_actions.push_back(RowAction::Delete);
  }
  auto clause_actions =
      statement_.clauses | std::views::transform(&ResolvedClause::action) | std::ranges::to<std::vector>();
  ChangeCollector collector(std::move(clause_actions), std::move(stored_actions), settings_);
  Query query = change_plan_.make_query(get_stored_values());
  query.plan = rows;
  write_result(query, collector, settings_);
  return collector.take_changes();
}

std::int64_t ChangeWriter::append_rows(const PlanPtr& rows) const {
  return transaction_.write_rows(prepare_new_rows(rows, RowAction::Insert), false);
}

void ChangeWriter::write_changes(const RowChanges& changes) const {
  const auto files = changes.removed_rows | std::views::keys | std::ranges::to<FileIndices>();
  const ast::RelationPtr inserted_rows = prepare_inserted_rows(changes);
  transaction_.delete_rows(changes.removed_rows);
  write_data(changes, files, inserted_rows);
  // Readers derive the changes of a commit that only adds rows from its data files.
  if (transaction_.records_changes() && !files.empty()) write_change_feed(changes, files, inserted_rows);
}

/// The result has the columns of the ChangePlan.
PlanPtr ChangeWriter::scan_batches(SpillableBatches batches) const {
  Query query = change_plan_.make_query(get_stored_values());
  return make_plan(
      plan::Scan{make_spillable_table(std::move(query.schema), std::move(batches)), std::move(query.columns)});
}

/// Returns null if no row of `files` is updated.
PlanPtr ChangeWriter::read_updated_rows(const RowChanges& changes, const FileIndices& files) const {
  if (!statement_.has_action(RowAction::Update)) return nullptr;
  if (statement_.is_recomputable) return target_.restrict_to_files(change_plan_.plan, files);
  SpillableBatches batches;
  for (const std::size_t file_index : files) batches.append_range(changes.updated_batches.at(file_index));
  return batches.empty() ? nullptr : scan_batches(std::move(batches));
}

ast::RelationPtr ChangeWriter::prepare_new_rows(const PlanPtr& rows, RowAction action) const {
  return transaction_.prepare_rows(select_columns(rows, change_plan_.new_columns), action);
}

/// Returns null if there are none.
ast::RelationPtr ChangeWriter::prepare_inserted_rows(const RowChanges& changes) const {
  if (changes.inserted_batches.empty()) return nullptr;
  const ast::RelationPtr rows = prepare_new_rows(scan_batches(changes.inserted_batches), RowAction::Insert);
  // The data and the change feed must have the same identity values.
  return transaction_.records_changes() ? materialize_relation(rows, runner_) : rows;
}

/// Returns, for each file to write, the files whose rows it gets.
std::vector<FileIndices> ChangeWriter::group_files(const FileIndices& files) const {
  if (files.empty()) return {};
  // On a cluster, each task writes its own files.
  if (!transaction_.is_copy_on_write() || cluster::is_enabled(settings_)) return {files};
  std::vector<FileIndices> groups;
  std::size_t group_bytes = kMinRewrittenFileBytes;
  for (const std::size_t file_index : files) {
    const std::size_t file_bytes = transaction_.get_file_size(file_index);
    if (group_bytes >= kMinRewrittenFileBytes || file_bytes >= kMinRewrittenFileBytes) {
      groups.emplace_back();
      group_bytes = 0;
    }
    groups.back().push_back(file_index);
    group_bytes += file_bytes;
  }
  return groups;
}

/// Returns the rows that replace `files`, or without copy-on-write their updated rows.
Relations ChangeWriter::rewrite_files(const RowChanges& changes, const FileIndices& files) const {
  Relations rows;
  if (transaction_.is_copy_on_write()) {
    if (statement_.is_recomputable && statement_.has_action(RowAction::Update)) {
      const PlanPtr updated = plan_update_in_place(statement_, target_, settings_);
      return {prepare_new_rows(target_.restrict_to_files(updated, files), RowAction::Update)};
    }
    DeletedRows removed_rows;
    for (const std::size_t file_index : files) removed_rows.emplace(file_index, changes.removed_rows.at(file_index));
    rows.push_back(ast::make_relation(ast::Source{transaction_.open_remaining_rows(removed_rows)}));
  }
  if (const PlanPtr updated = read_updated_rows(changes, files))
    rows.push_back(prepare_new_rows(updated, RowAction::Update));
  return rows;
}

void ChangeWriter::write_data(const RowChanges& changes, const FileIndices& files,
                              const ast::RelationPtr& inserted_rows) const {
  const std::vector<FileIndices> groups = group_files(files);
  Relations inputs;
  for (std::size_t file_id = 0; file_id < groups.size(); ++file_id) {
    for (const ast::RelationPtr& rows : rewrite_files(changes, groups[file_id]))
      inputs.push_back(add_file_id(rows, file_id));
  }
  if (inserted_rows) {
    // New keys would widen the range of a large file. A small one takes them, so that small files do not multiply.
    std::size_t last_group_bytes = 0;
    for (const std::size_t file_index : groups.empty() ? files : groups.back())
      last_group_bytes += transaction_.get_file_size(file_index);
    const bool joins_last_group = !groups.empty() && last_group_bytes < kMinRewrittenFileBytes;
    inputs.push_back(add_file_id(inserted_rows, groups.size() - (joins_last_group ? 1 : 0)));
  }
  if (!inputs.empty()) transaction_.write_rows(make_union_all(std::move(inputs)), true);
}

void ChangeWriter::write_change_feed(const RowChanges& changes, const FileIndices& files,
                                     const ast::RelationPtr& inserted_rows) const {
  Relations inputs;
  if (const PlanPtr updated = read_updated_rows(changes, files)) {
    inputs.push_back(add_change_type(select_columns(updated, change_plan_.old_columns), "update_preimage"));
    inputs.push_back(add_change_type(select_columns(updated, change_plan_.new_columns), "update_postimage"));
  }
  PlanPtr deleted;
  if (!changes.deleted_batches.empty()) {
    deleted = scan_batches(changes.deleted_batches);
  } else if (statement_.is_recomputable && statement_.has_action(RowAction::Delete)) {
    deleted = target_.restrict_to_files(change_plan_.plan, files);
  }
  if (deleted && changes.count_duplicate_matches() > 0) {
    std::vector<plan::Aggregation> first_values;
    for (const ExprPtr& column : change_plan_.old_columns)
      first_values.push_back({column, bind_aggregate("first", {column}, settings_)});
    deleted = make_distinct_plan(deleted, {change_plan_.file_index, change_plan_.row_index}, settings_,
                                 std::move(first_values));
  }
  if (deleted) inputs.push_back(add_change_type(select_columns(deleted, change_plan_.old_columns), "delete"));
  if (inserted_rows) inputs.push_back(add_change_type(inserted_rows, "insert"));
  transaction_.write_changes(make_union_all(std::move(inputs)));
}

}  // namespace tenon
