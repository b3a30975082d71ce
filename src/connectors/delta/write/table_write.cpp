#include "connectors/delta/write/table_write.hpp"

#include "catalog/versioned_table.hpp"
#include "common/clock.hpp"
#include "common/errors.hpp"
#include "common/json_text.hpp"
#include "common/strings.hpp"
#include "connectors/delta/write/field_paths.hpp"
#include "connectors/delta/write/row_preparation.hpp"
#include "connectors/delta/write/row_replacement.hpp"
#include "connectors/delta/write/write_alignment.hpp"
#include "connectors/directory/write_options.hpp"
#include "connectors/materialized_relation.hpp"
#include "sql/sql.hpp"

namespace tenon::delta {
namespace {

using WriteMode = TableWrite::Mode;

constexpr ConfigDefinition kDeltaWriteOptions[] = {
    {"dataChange", ConfigType::Boolean, ConfigSupport::Honored},
    {"mergeSchema", ConfigType::Boolean, ConfigSupport::Honored},
    {"optimizeWrite", ConfigType::Boolean, ConfigSupport::NoEffect},
    {"overwriteSchema", ConfigType::Boolean, ConfigSupport::Honored},
    {"replaceOn", ConfigType::String, ConfigSupport::Refused},
    {"replaceUsing", ConfigType::String, ConfigSupport::Refused},
    {"targetAlias", ConfigType::String, ConfigSupport::Refused},
    {"useNullIntolerantEqualityWithDPO", ConfigType::Boolean, ConfigSupport::Refused, "false"},
};

bool is_true_condition(const ast::ExprPtr& condition) {
  const auto* literal = condition->as<ast::Literal>();
  return literal && literal->value.type == TypeId::Boolean && !literal->value.is_null(0) &&
         literal->value.get_integer(0) != 0;
}

/// Applies the options `replaceWhere` and `partitionOverwriteMode` to the mode and the condition of `write`.
void resolve_overwrite(TableWrite& write, WriteKind kind, const Transaction& transaction) {
  if (write.mode == WriteMode::Append) return;
  const Settings& settings = transaction.get_settings();
  if (write.overwrite_condition && is_true_condition(write.overwrite_condition)) write.overwrite_condition = nullptr;
  if (const std::optional<std::string> text = write.options.get_string("replaceWhere")) {
    if (write.overwrite_condition || (kind == WriteKind::Definition && transaction.get_snapshot()))
      throw_error("DELTA_REPLACE_WHERE_IN_OVERWRITE", "replaceWhere cannot be combined with this kind of overwrite.");
    write.overwrite_condition = sql::parse_expression(*text, {.settings = &settings});
    write.overwrite_condition_text = *text;
  }
  const bool is_partitioned = !transaction.get_metadata().partition_columns.empty();
  const bool is_dynamic = is_partitioned && kind != WriteKind::Definition &&
                          (write.mode == WriteMode::OverwritePartitions ||
                           parse_write_options(write.options, settings).overwrites_dynamically);
  const bool is_explicitly_dynamic =
      write.mode == WriteMode::OverwritePartitions || write.options.get_string("partitionOverwriteMode");
  if (is_dynamic && is_explicitly_dynamic && write.overwrite_condition) {
    throw_error("DELTA_REPLACE_WHERE_WITH_DYNAMIC_PARTITION_OVERWRITE",
                "replaceWhere cannot be combined with the dynamic partitionOverwriteMode.");
  }
  write.mode = is_dynamic && !write.overwrite_condition ? WriteMode::OverwritePartitions : WriteMode::Overwrite;
}

bool merges_schema(const TableWrite& write, const Settings& settings) {
  return write.evolves_schema ||
         write.options.get_bool("mergeSchema", settings.get_bool("spark.databricks.delta.schema.autoMerge.enabled"));
}

SchemaHandling choose_schema_handling(const TableWrite& write, WriteKind kind, const Settings& settings) {
  if (kind == WriteKind::Definition) return SchemaHandling::Enforce;
  if (write.mode == WriteMode::Append || write.overwrite_condition || !write.options.get_bool("overwriteSchema", false))
    return merges_schema(write, settings) ? SchemaHandling::Merge : SchemaHandling::Enforce;
  if (write.mode == WriteMode::OverwritePartitions) {
    throw_error("DELTA_OVERWRITE_SCHEMA_WITH_DYNAMIC_PARTITION_OVERWRITE",
                "overwriteSchema cannot be combined with the dynamic partitionOverwriteMode.");
  }
  return SchemaHandling::Overwrite;
}

/// If the rows are computed from the table itself, the write is no blind append.
void record_source_read(Transaction& transaction, const PlanPtr& source) {
  transform_up(source, [&](const PlanPtr& node) {
    const auto* scan = node->as<plan::Scan>();
    const auto* table = scan ? dynamic_cast<const VersionedTable*>(scan->table.get()) : nullptr;
    if (table && table->get_location() == transaction.get_table_path().native()) transaction.record_whole_table_read();
    return node;
  });
}

RowPreparation make_row_preparation(const TableWrite& write, const Transaction& transaction) {
  if (!write.overwrite_condition ||
      get_referenced_fields(write.overwrite_condition, transaction.get_schema()).empty() ||
      !transaction.get_settings().get_bool("spark.databricks.delta.replaceWhere.constraintCheck.enabled"))
    return {};
  RowCheck check{
      .condition = write.overwrite_condition,
      .error_condition = "DELTA_REPLACE_WHERE_MISMATCH.INVARIANT_VIOLATION",
      .message = fmt::format("Written data does not conform to partial table overwrite condition or constraint "
                             "'{}', which is violated by row with values:",
                             write.overwrite_condition_text)};
  return {.extra_checks = {std::move(check)}};
}

OperationSummary describe_write(const TableWrite& write, const Settings& settings) {
  OperationSummary summary{.name = "WRITE",
                           .parameters = {{"mode", write.mode == WriteMode::Append ? "Append" : "Overwrite"},
                                          {"partitionBy", to_json_string_array(write.partition_columns)}}};
  if (write.overwrite_condition) summary.parameters["predicate"] = write.overwrite_condition_text;
  if (write.mode == WriteMode::OverwritePartitions) summary.parameters["isDynamicPartitionOverwrite"] = "true";
  if (write.options.get_bool("overwriteSchema", false)) summary.parameters["canOverwriteSchema"] = "true";
  if (merges_schema(write, settings)) summary.parameters["canMergeSchema"] = "true";
  return summary;
}

void add_removal_metrics(OperationSummary& summary, const Removal& removal, bool has_condition) {
  summary.metrics["numRemovedFiles"] = removal.file_count;
  summary.metrics["numRemovedBytes"] = removal.byte_count;
  if (!has_condition) return;
  summary.metrics["numAddedChangeFiles"] = removal.change_file_count;
  summary.metrics["numCopiedRows"] = removal.copied_row_count;
  if (removal.deleted_row_count) summary.metrics["numDeletedRows"] = *removal.deleted_row_count;
}

void truncate_table(Transaction& transaction) {
  const std::int64_t start_time = get_current_millis();
  transaction.check_removable();
  const Removal removal = remove_matching_rows(transaction, nullptr, /*data_change=*/true);
  if (removal.file_count == 0) return;
  transaction.commit(
      {.name = "TRUNCATE",
       .metrics = {{"numRemovedFiles", removal.file_count}, {"executionTimeMs", get_current_millis() - start_time}}});
}

}  // namespace

OperationSummary apply_write(Transaction& transaction, TableWrite write, WriteKind kind) {
  const Settings& settings = transaction.get_settings();
  const QueryRunner& runner = transaction.get_runner();
  write.options.validate(kDeltaWriteOptions);
  resolve_overwrite(write, kind, transaction);
  if (write.mode != WriteMode::Append) transaction.check_removable();
  const bool data_change = write.options.get_bool("dataChange", true);

  const AnalyzedRelationPtr source = runner.analyze(write.rows);
  record_source_read(transaction, source->plan);
  const AlignmentRules rules{choose_schema_handling(write, kind, settings), /*casts_values=*/kind == WriteKind::Insert};
  ast::RelationPtr rows = align_rows(transaction, write, source, rules);
  rows = prepare_rows(transaction, rows, make_row_preparation(write, transaction));

  Removal removal;
  if (write.mode == WriteMode::Overwrite)
    removal = remove_matching_rows(transaction, write.overwrite_condition, data_change);
  if (removal.change_file_count > 0) {
    // Both copies must have the same rows, even of a nondeterministic query.
    rows = materialize_relation(rows, runner);
    removal.change_file_count += std::ssize(transaction.write_change_files(add_change_type(rows, "insert")));
  }
  const std::vector<AddFile> files =
      transaction.write_files(rows, {.data_change = data_change, .observes_partitions = true});
  if (write.mode == WriteMode::OverwritePartitions) removal = remove_partitions(transaction, files, data_change);

  OperationSummary summary = describe_write(write, settings);
  summary.metrics = {
      {"numFiles", std::ssize(files)}, {"numOutputBytes", 0}, {"numOutputRows", transaction.get_written_row_count()}};
  for (const AddFile& file : files) summary.metrics["numOutputBytes"] += file.size;
  if (write.mode != WriteMode::Append) add_removal_metrics(summary, removal, write.overwrite_condition != nullptr);
  return summary;
}

void commit_write(const SnapshotPtr& snapshot, const TableWrite& write, WriteKind kind, const QueryRunner& runner) {
  Transaction transaction(snapshot, runner, {.write_options = write.options});
  if (!write.rows) return truncate_table(transaction);
  if (!transaction.begin_idempotent_write()) return;
  transaction.commit(apply_write(transaction, write, kind), {.records_empty_commit = false});
}

}  // namespace tenon::delta
