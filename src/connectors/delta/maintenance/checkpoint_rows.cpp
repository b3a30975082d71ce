#include "connectors/delta/maintenance/checkpoint_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "common/clock.hpp"
#include "common/strings.hpp"
#include "connectors/delta/maintenance/boxed_values.hpp"
#include "connectors/delta/retention.hpp"
#include "connectors/delta/write/file_statistics.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/evaluate.hpp"
#include "functions/functions.hpp"
#include "vector/builder.hpp"
#include "vector/gather.hpp"
#include "vector/values.hpp"

namespace tenon::delta {
namespace {

/// The columns of make_checkpoint_schema.
enum CheckpointColumn : std::uint8_t {
  kAddColumn,
  kRemoveColumn,
  kProtocolColumn,
  kMetadataColumn,
  kTransactionColumn,
  kDomainColumn,
  kCheckpointMetadataColumn,
};

bool uses_v2_checkpoints(const Metadata& metadata) {
  return equals_ignoring_case(metadata.find_property("delta.checkpointPolicy").value_or("classic"), "v2");
}

StructType make_checkpoint_schema(bool is_v2) {
  constexpr std::string_view kDeletionVectorAndRowIds =
      "deletionVector: STRUCT<storageType: STRING, pathOrInlineDv: STRING, offset: INT, sizeInBytes: INT, "
      "cardinality: BIGINT>, baseRowId: BIGINT, defaultRowCommitVersion: BIGINT";
  constexpr std::string_view kV2Columns =
      ", checkpointMetadata STRUCT<version: BIGINT, tags: MAP<STRING, STRING>>, "
      "sidecar STRUCT<path: STRING, sizeInBytes: BIGINT, modificationTime: BIGINT, tags: MAP<STRING, STRING>>";
  return StructType::fromDDL(fmt::format(
      "add STRUCT<path: STRING, partitionValues: MAP<STRING, STRING>, size: BIGINT, modificationTime: BIGINT, "
      "dataChange: BOOLEAN, tags: MAP<STRING, STRING>, {0}, clusteringProvider: STRING, stats: STRING>, "
      "remove STRUCT<path: STRING, deletionTimestamp: BIGINT, dataChange: BOOLEAN, extendedFileMetadata: BOOLEAN, "
      "partitionValues: MAP<STRING, STRING>, size: BIGINT, {0}>, "
      "protocol STRUCT<minReaderVersion: INT, minWriterVersion: INT, readerFeatures: ARRAY<STRING>, "
      "writerFeatures: ARRAY<STRING>>, "
      "metaData STRUCT<id: STRING, name: STRING, description: STRING, "
      "format: STRUCT<provider: STRING, options: MAP<STRING, STRING>>, schemaString: STRING, "
      "partitionColumns: ARRAY<STRING>, configuration: MAP<STRING, STRING>, createdTime: BIGINT>, "
      "txn STRUCT<appId: STRING, version: BIGINT, lastUpdated: BIGINT>, "
      "domainMetadata STRUCT<domain: STRING, configuration: STRING, removed: BOOLEAN>{1}",
      kDeletionVectorAndRowIds, is_v2 ? kV2Columns : ""));
}

Value box_deletion_vector(const std::optional<DeletionVectorDescriptor>& descriptor) {
  if (!descriptor) return nullptr;
  return Row{std::string(1, descriptor->storage_type), descriptor->path_or_inline_data, descriptor->offset,
             descriptor->size_in_bytes, descriptor->cardinality};
}

Value box_add(const AddFile& file) {
  return Row{file.path,
             box_map(file.partition_values),
             file.size,
             file.modification_time,
             false,
             file.tags.empty() ? Value() : box_map(file.tags),
             box_deletion_vector(file.deletion_vector),
             file.base_row_id,
             file.default_row_commit_version,
             file.clustering_provider,
             file.stats.empty() ? Value() : Value(file.stats)};
}

Value box_remove(const RemoveFile& file) {
  return Row{file.path,
             file.deletion_timestamp,
             false,
             file.extended_file_metadata,
             file.extended_file_metadata ? box_map(file.partition_values) : Value(),
             file.size,
             box_deletion_vector(file.deletion_vector),
             file.base_row_id,
             file.default_row_commit_version};
}

Value box_protocol(const Protocol& protocol) {
  const bool has_reader_features = protocol.min_reader_version >= Protocol::kReaderFeaturesVersion;
  const bool has_writer_features = protocol.min_writer_version >= Protocol::kWriterFeaturesVersion;
  return Row{protocol.min_reader_version, protocol.min_writer_version,
             has_reader_features ? box_strings(protocol.reader_features) : Value(),
             has_writer_features ? box_strings(protocol.writer_features) : Value()};
}

Value box_metadata(const Metadata& metadata) {
  return Row{metadata.id,
             metadata.name,
             metadata.description,
             Row{metadata.format_provider, box_map(metadata.format_options)},
             metadata.schema_string,
             box_strings(metadata.partition_columns),
             box_map(metadata.configuration),
             metadata.created_time};
}

/// Returns the fields of `minValues` and `maxValues`, or with `is_null_count` those of `nullCount`.
std::vector<StructField> get_statistics_fields(const std::vector<StructField>& fields, bool is_null_count) {
  std::vector<StructField> result;
  for (const StructField& field : fields) {
    if (field.dataType == TypeId::Struct) {
      std::vector<StructField> children = get_statistics_fields(field.dataType.fields(), is_null_count);
      if (!children.empty()) result.push_back({field.name, DataType::structOf(std::move(children))});
    } else if (is_null_count || has_statistics_bounds(field.dataType)) {
      result.push_back({field.name, is_null_count ? LongType : field.dataType});
    }
  }
  return result;
}

StructType make_statistics_schema(const Snapshot& snapshot) {
  std::vector<StructField> data_fields;
  for (std::size_t i = 0; i < snapshot.get_schema().fields.size(); ++i) {
    if (!std::ranges::contains(snapshot.get_partition_columns(), i))
      data_fields.push_back(snapshot.get_physical_schema().fields[i]);
  }
  StructType schema = StructType().add("numRecords", LongType);
  for (const std::string name : {"minValues", "maxValues", "nullCount"}) {
    std::vector<StructField> fields = get_statistics_fields(data_fields, name == "nullCount");
    if (!fields.empty()) schema.add(name, DataType::structOf(std::move(fields)));
  }
  return schema.add("tightBounds", BooleanType);
}

/// `texts` is the map `partitionValues`.
ExprPtr make_parsed_partition_values(const Snapshot& snapshot, const ExprPtr& texts, const Settings& settings) {
  std::vector<std::string> names;
  Exprs values;
  for (const std::size_t column_index : snapshot.get_partition_columns()) {
    const StructField& column = snapshot.get_physical_schema().fields[column_index];
    const ExprPtr text = bind_call("try_element_at", {texts, make_string_literal(column.name)}, settings);
    names.push_back(column.name);
    values.push_back(
        make_explicit_cast(bind_call("nullif", {text, make_string_literal("")}, settings), column.dataType, settings));
  }
  return make_struct(names, std::move(values));
}

}  // namespace

CheckpointRows::CheckpointRows(const Snapshot& snapshot, const Settings& settings)
    : snapshot_(snapshot),
      settings_(settings),
      files_(snapshot.get_files(settings)),
      schema_(make_checkpoint_schema(uses_v2_checkpoints(snapshot.get_metadata()))) {
  collect_table_actions();
  const std::int64_t expiration_time = get_current_millis() - get_deleted_file_retention(snapshot.get_metadata());
  for (const RemoveFilePtr& tombstone : snapshot.get_tombstones(settings)) {
    if (tombstone->deletion_timestamp.value_or(0) > expiration_time) tombstones_.push_back(tombstone);
  }
  add_column_ = make_column("add", schema_.fields[kAddColumn].dataType);
  if (!snapshot.get_metadata().is_enabled("delta.checkpoint.writeStatsAsStruct")) return;
  parsed_add_ = add_parsed_fields();
  schema_.fields[kAddColumn].dataType = parsed_add_->type;
}

void CheckpointRows::collect_table_actions() {
  const Metadata& metadata = snapshot_.get_metadata();
  if (uses_v2_checkpoints(metadata))
    table_actions_.emplace_back(kCheckpointMetadataColumn, Row{snapshot_.get_version(), nullptr});
  table_actions_.emplace_back(kProtocolColumn, box_protocol(snapshot_.get_protocol()));
  table_actions_.emplace_back(kMetadataColumn, box_metadata(metadata));
  const std::optional<std::int64_t> retention = find_transaction_retention(metadata);
  for (const SetTransaction& transaction : snapshot_.get_transactions() | std::views::values) {
    if (retention && transaction.last_updated.value_or(0) <= get_current_millis() - *retention) continue;
    table_actions_.emplace_back(kTransactionColumn,
                                Row{transaction.app_id, transaction.version, transaction.last_updated});
  }
  for (const DomainMetadata& domain : snapshot_.get_domains() | std::views::values)
    table_actions_.emplace_back(kDomainColumn, Row{domain.domain, domain.configuration, false});
}

ExprPtr CheckpointRows::add_parsed_fields() const {
  std::vector<std::string> names = StructType(add_column_->type.fields()).fieldNames();
  Exprs fields;
  for (std::size_t i = 0; i < names.size(); ++i) fields.push_back(make_field_access(add_column_, i));
  const auto get_field = [&](std::string_view name) { return fields[std::ranges::find(names, name) - names.begin()]; };
  if (!snapshot_.get_partition_columns().empty()) {
    fields.push_back(make_parsed_partition_values(snapshot_, get_field("partitionValues"), settings_));
    names.emplace_back("partitionValues_parsed");
  }
  const ExprPtr statistics_schema = make_string_literal(format_schema(make_statistics_schema(snapshot_)));
  fields.push_back(bind_call("from_json", {get_field("stats"), statistics_schema}, settings_));
  names.emplace_back("stats_parsed");
  const ExprPtr add = make_struct(names, std::move(fields));
  return bind_call("if", {bind_call("isnull", {add_column_}, settings_), make_null_literal(add->type), add}, settings_);
}

CheckpointRows::BoxedAction CheckpointRows::box_action(std::size_t row) const {
  if (row < table_actions_.size()) return table_actions_[row];
  const std::size_t file_index = row - table_actions_.size();
  if (file_index < files_.size()) return {kAddColumn, box_add(*files_[file_index])};
  return {kRemoveColumn, box_remove(*tombstones_[file_index - files_.size()])};
}

Batch CheckpointRows::make_batch(std::size_t begin, std::size_t end) const {
  std::vector<VectorBuilder> builders;
  for (const StructField& field : schema_.fields)
    builders.emplace_back(builders.size() == kAddColumn ? add_column_->type : field.dataType, end - begin);
  for (std::size_t row = begin; row < end; ++row) {
    const auto [column, value] = box_action(row);
    for (std::size_t i = 0; i < builders.size(); ++i) {
      if (i != column) builders[i].append_null();
    }
    append_boxed_value(builders[column], value, true, schema_.fields[column].name);
  }
  Batch batch{.row_count = end - begin};
  for (const VectorBuilder& builder : builders) batch.columns.push_back(builder.finish());
  if (parsed_add_) {
    Vector& adds = batch.columns[kAddColumn];
    adds = flatten(evaluate(parsed_add_, {.row_count = batch.row_count, .columns = {{add_column_->id, adds}}}));
  }
  return batch;
}

}  // namespace tenon::delta
