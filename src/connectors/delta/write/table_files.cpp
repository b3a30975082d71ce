#include "connectors/delta/write/table_files.hpp"

#include <algorithm>

#include "analyzer/store_assignment.hpp"
#include "common/clock.hpp"
#include "common/errors.hpp"
#include "connectors/delta/log/partition_values.hpp"
#include "connectors/delta/log/paths.hpp"
#include "connectors/delta/log/table_features.hpp"
#include "connectors/delta/write/field_paths.hpp"
#include "connectors/delta/write/file_statistics.hpp"

namespace tenon::delta {
namespace {

/// Removes the VOID fields from `type`, and from `value`, a struct in which that type is at `path`. Files do not have
/// them, so that they can later get another type.
DataType remove_void_fields(const DataType& logical_type, const DataType& type, const FieldPath& path,
                            ast::ExprPtr& value) {
  if (!contains_type(type, TypeId::Null)) return type;
  if (type != TypeId::Struct) {
    throw_error("DELTA_COMPLEX_TYPE_COLUMN_CONTAINS_NULL_TYPE", "The column {} has VOID within an array or a map.",
                format_qualified_name(path));
  }
  std::vector<StructField> fields;
  for (std::size_t i = 0; i < type.fields().size(); ++i) {
    FieldPath field_path = path;
    field_path.push_back(logical_type.fields()[i].name);
    if (type.child(i) == TypeId::Null) {
      ast::Exprs args{value};
      for (const std::string& name : std::span(field_path).subspan(1)) args.push_back(ast::make_string_literal(name));
      value = ast::make_call("(drop_field)", std::move(args));
    } else {
      fields.push_back(type.fields()[i]);
      fields.back().dataType = remove_void_fields(logical_type.child(i), type.child(i), field_path, value);
    }
  }
  if (fields.empty()) {
    throw_error("DELTA_CANNOT_WRITE_EMPTY_SCHEMA.STRUCT_ALL_VOID_FIELDS", "All fields of the struct {} are VOID.",
                format_qualified_name(path));
  }
  return type.withFields(std::move(fields));
}

/// Returns the columns of `rows` that the files have, and sets `layout.schema` to their physical fields.
ast::RelationPtr select_stored_columns(const AnalyzedRelationPtr& rows, const StructType& logical_schema,
                                       const StructType& physical_schema, DataFileLayout& layout) {
  const std::size_t column_count = logical_schema.fields.size() + (layout.has_file_ids ? 1 : 0);
  if (rows->visible.size() != column_count)
    throw_error("INTERNAL_ERROR", "Expected {} columns to write, but got {}.", column_count, rows->visible.size());
  ast::Select select;
  for (std::size_t i = 0; i < logical_schema.fields.size(); ++i) {
    const StructField& column = logical_schema.fields[i];
    if (column.dataType == TypeId::Null) continue;
    ast::ExprPtr value = make_column_reference(rows, i);
    const DataType& type = rows->visible[i]->column->type;
    if (!has_same_structure(type, column.dataType) || contains_type(type, TypeId::Null))
      value = ast::make_expr(ast::Cast{make_nullable(column.dataType)}, {value});
    StructField& stored = layout.schema.fields.emplace_back(physical_schema.fields[i]);
    stored.dataType = remove_void_fields(column.dataType, stored.dataType, {column.name}, value);
    select.items.push_back(std::move(value));
  }
  if (layout.has_file_ids) select.items.push_back(make_column_reference(rows, column_count - 1));
  return ast::make_relation(std::move(select), {ast::make_relation(ast::Resolved{rows})});
}

void check_has_data_column(const DataFileLayout& layout, const StructType& table_schema) {
  if (layout.schema.fields.size() > layout.partition_columns.size()) return;
  if (table_schema.fields.empty())
    throw_error("DELTA_CANNOT_WRITE_EMPTY_SCHEMA.TABLE_NO_COLUMNS", "The table has no columns.");
  throw_error(layout.partition_columns.empty() ? "DELTA_CANNOT_WRITE_EMPTY_SCHEMA.TABLE_ALL_VOID_COLUMNS"
                                               : "DELTA_NON_PARTITION_COLUMN_ABSENT.NULL_TYPE_COLUMNS_DROPPED",
              "The table needs a column that is neither VOID nor a partition column.");
}

/// Delta passes only these of the user's options to the Parquet writer.
Options select_file_options(const Options& write_options) {
  Options options;
  for (const auto& [name, value] : write_options.values()) {
    if (name == "compression" || name == "maxrecordsperfile" || name.starts_with("fs.")) options.set(name, value);
  }
  return options;
}

}  // namespace

std::vector<TableFileWriter::File> TableFileWriter::write(const ast::RelationPtr& rows, const FileWriteOptions& options,
                                                          bool is_change_data) const {
  const Settings& settings = runner.get_settings();
  const auto default_file_bytes = static_cast<std::size_t>(settings.get_int("spark.tenon.table.targetFileSize"));
  DataFileLayout layout{.table_path = table_path,
                        .subdirectory = is_change_data ? "_change_data" : "",
                        .name_prefix = is_change_data ? "cdc" : "part",
                        .stores_partition_columns = supports_feature(table.protocol, "materializePartitionColumns") ||
                                                    table.metadata.is_enabled("delta.writePartitionColumnsToParquet"),
                        .target_file_bytes = options.target_file_bytes.value_or(default_file_bytes),
                        .has_file_ids = options.has_file_ids,
                        .options = select_file_options(write_options)};
  StructType logical_schema = table.schema;
  StructType physical_schema =
      make_physical_schema(table.schema, get_column_mapping_mode(table.protocol, table.metadata));
  for (const std::size_t index : find_partition_columns(table.schema, table.metadata))
    layout.partition_columns.push_back(physical_schema.fields[index].name);
  if (is_change_data) {
    logical_schema.add(kChangeTypeColumn, StringType);
    physical_schema.add(kChangeTypeColumn, StringType);
  }
  const ast::RelationPtr stored_rows =
      select_stored_columns(runner.analyze(rows), logical_schema, physical_schema, layout);
  check_has_data_column(layout, table.schema);

  const bool has_statistics = !is_change_data && (settings.get_bool("spark.databricks.delta.stats.collect") ||
                                                  supports_feature(table.protocol, "rowTracking"));
  const StatisticsFormatter formatter(table.metadata, table.protocol, settings);
  std::vector<File> files;
  for (DataFile& file : write_data_files(stored_rows, layout, options.observes_partitions, runner, uncommitted)) {
    AddFile action{.path = encode_path(file.written.path),
                   .size = static_cast<std::int64_t>(file.written.byte_count),
                   .modification_time = get_current_millis(),
                   .data_change = options.data_change,
                   .tags = options.tags,
                   .clustering_provider = options.clustering_provider};
    for (std::size_t i = 0; i < layout.partition_columns.size(); ++i)
      action.partition_values[layout.partition_columns[i]] = format_partition_value(file.partition_values[i], 0);
    if (has_statistics) action.stats = formatter.format(file.written.row_count, file.written.statistics);
    files.push_back({.action = std::move(action),
                     .statistics = std::move(file.written.statistics),
                     .row_count = file.written.row_count});
  }
  return files;
}

}  // namespace tenon::delta
