#include "connectors/row_transaction.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "connectors/delta/delta_table.hpp"
#include "connectors/delta/dml/deletion_vector_writer.hpp"
#include "connectors/delta/dml/file_selection.hpp"
#include "connectors/delta/dml/operation_summary.hpp"
#include "connectors/delta/log/table_features.hpp"
#include "connectors/delta/read/snapshot_scan.hpp"
#include "connectors/delta/write/generated_columns.hpp"
#include "connectors/delta/write/row_preparation.hpp"
#include "connectors/delta/write/schema_evolution.hpp"

namespace tenon::delta {
namespace {

constexpr RowErrorConditions kRowErrorConditions{
    .unresolved_merge_column = "DELTA_MERGE_UNRESOLVED_EXPRESSION",
    .nondeterministic_merge_condition = "DELTA_NON_DETERMINISTIC_FUNCTION_NOT_SUPPORTED",
    .aggregate_in_merge_condition = "DELTA_AGGREGATION_NOT_SUPPORTED",
    .multiple_matches = "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE",
    .conflicting_assignments = "DELTA_CONFLICT_SET_COLUMN",
    .duplicate_inserted_column = "DELTA_DUPLICATE_COLUMNS_ON_INSERT",
    .nested_inserted_column = "DELTA_UNSUPPORTED_NESTED_FIELD_IN_OPERATION",
    .field_of_non_struct = "DELTA_UNSUPPORTED_NESTED_FIELD_IN_UPDATE",
    .struct_mismatch = "DELTA_UPDATE_SCHEMA_MISMATCH_EXPRESSION",
    .cast_overflow = "DELTA_CAST_OVERFLOW_IN_TABLE_WRITE",
    .unsupported_target = "DELTA_UNSUPPORTED_SOURCE",
};

const char* get_deletion_vector_setting(RowOperation operation) {
  if (operation == RowOperation::Merge) return "spark.databricks.delta.merge.deletionVectors.persistent";
  return operation == RowOperation::Update ? "spark.databricks.delta.update.deletionVectors.persistent"
                                           : "spark.databricks.delta.delete.deletionVectors.persistent";
}

class DeltaRowTransaction final : public RowTransaction {
 public:
  DeltaRowTransaction(SnapshotPtr snapshot, const QueryRunner& runner)
      : snapshot_(std::move(snapshot)), transaction_(snapshot_, runner), settings_(transaction_.get_settings()) {}

  const RowErrorConditions& get_error_conditions() const override { return kRowErrorConditions; }
  const StructType& get_schema() const override { return transaction_.get_schema(); }

  bool evolves_schema_by_default() const override {
    return settings_.get_bool("spark.databricks.delta.schema.autoMerge.enabled");
  }

  void evolve_schema(const StructType& source_schema) override {
    SchemaMergeRules rules = get_schema_merge_rules(transaction_.get_metadata(), settings_);
    rules.keeps_existing_types = true;
    const StructType evolved = delta::evolve_schema(get_schema(), source_schema, rules, settings_);
    if (evolved != get_schema()) transaction_.update_schema(evolved);
  }

  ast::ExprPtr find_generation_expression(const StructField& column) const override {
    return delta::find_generation_expression(column, settings_);
  }

  void check_assignment(const StructField& column, RowAction action) const override {
    if (action == RowAction::Insert) return check_explicit_insert(column);
    if (!find_identity_column(column)) return;
    throw_error("DELTA_IDENTITY_COLUMNS_UPDATE_NOT_SUPPORTED", "UPDATE on IDENTITY column {} is not supported.",
                quote_identifier(column.name));
  }

  bool begin(RowOperation operation) override {
    operation_ = operation;
    if (operation != RowOperation::Merge) transaction_.check_removable();
    return transaction_.begin_idempotent_write();
  }

  bool is_copy_on_write() const override {
    return !snapshot_->get_metadata().is_enabled("delta.enableDeletionVectors") ||
           !supports_feature(snapshot_->get_protocol(), "deletionVectors") ||
           !settings_.get_bool(get_deletion_vector_setting(operation_));
  }

  bool records_changes() const override { return snapshot_->get_metadata().is_enabled("delta.enableChangeDataFeed"); }

  FileSelection select_files(const plan::Scan& scan, const Exprs& conditions) override {
    return read_matching_files(transaction_, scan, conditions);
  }

  FileIndices find_files(std::span<const ColumnFilter> filters) const override {
    return find_matching_files(*snapshot_, filters, settings_);
  }

  std::size_t get_file_size(std::size_t file_index) const override {
    return static_cast<std::size_t>(get_file(file_index).size);
  }

  std::optional<std::int64_t> find_row_count(std::size_t file_index) const override {
    const AddFile& file = get_file(file_index);
    const std::int64_t deleted_count = file.deletion_vector ? file.deletion_vector->cardinality : 0;
    return find_record_count(file.stats).transform([&](std::int64_t count) { return count - deleted_count; });
  }

  TableProviderPtr open_rows(const std::optional<FileIndices>& files) const override {
    return open_snapshot(snapshot_, {.file_indices = files, .has_row_ids = true}, settings_);
  }

  TableProviderPtr open_remaining_rows(const DeletedRows& deleted_rows) const override {
    FileIndices files;
    for (const auto& [file_index, rows] : deleted_rows) {
      if (!covers_file(file_index, rows)) files.push_back(file_index);
    }
    SnapshotScan scan{.file_indices = std::move(files), .deleted_rows = deleted_rows};
    if (get_schema() != snapshot_->get_schema()) scan.schema = get_schema();
    return open_snapshot(snapshot_, scan, settings_);
  }

  void delete_files(const FileIndices& files) override {
    for (const std::size_t file_index : files) remove_file(get_file(file_index));
  }

  void delete_rows(const DeletedRows& deleted_rows) override {
    if (!deleted_rows.empty()) transaction_.check_removable();
    DeletedRows partly_deleted_files;
    for (const auto& [file_index, rows] : deleted_rows) {
      const AddFile& file = get_file(file_index);
      if (is_copy_on_write() || covers_file(file_index, rows)) {
        remove_file(file);
        continue;
      }
      partly_deleted_files.emplace(file_index, rows);
      ++(file.deletion_vector ? metrics_.updated_deletion_vector_count : metrics_.added_deletion_vector_count);
    }
    write_deletion_vectors(transaction_, partly_deleted_files);
  }

  ast::RelationPtr prepare_rows(const ast::RelationPtr& rows, RowAction action) override {
    return delta::prepare_rows(transaction_, rows, {.generates_null_identities = action == RowAction::Insert});
  }

  std::int64_t write_rows(const ast::RelationPtr& rows, bool has_file_ids) override {
    for (const AddFile& file : transaction_.write_files(rows, {.has_file_ids = has_file_ids})) {
      ++metrics_.added_file_count;
      metrics_.added_byte_count += file.size;
    }
    const std::int64_t total_row_count = transaction_.get_written_row_count();
    return total_row_count - std::exchange(metrics_.written_row_count, total_row_count);
  }

  void write_changes(const ast::RelationPtr& changes) override {
    metrics_.change_file_count += std::ssize(transaction_.write_change_files(changes));
  }

  void commit(const RowChangeSummary& summary) override {
    transaction_.commit(summarize_operation(operation_, summary, metrics_), {.records_empty_commit = false});
  }

 private:
  const AddFile& get_file(std::size_t file_index) const { return *snapshot_->get_files(settings_)[file_index]; }

  bool covers_file(std::size_t file_index, const DeletionVector& rows) const {
    return find_row_count(file_index) == static_cast<std::int64_t>(rows.get_cardinality());
  }

  void remove_file(const AddFile& file) {
    transaction_.remove_file(file);
    ++metrics_.removed_file_count;
    metrics_.removed_byte_count += file.size;
    if (file.deletion_vector) ++metrics_.removed_deletion_vector_count;
  }

  SnapshotPtr snapshot_;
  Transaction transaction_;
  const Settings& settings_;
  RowOperation operation_ = RowOperation::Merge;
  FileMetrics metrics_;
};

}  // namespace

std::unique_ptr<RowTransaction> make_row_transaction(SnapshotPtr snapshot, const QueryRunner& runner) {
  return std::make_unique<DeltaRowTransaction>(std::move(snapshot), runner);
}

}  // namespace tenon::delta
