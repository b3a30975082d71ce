#include "connectors/delta/write/metadata_update.hpp"

#include <algorithm>
#include <set>

#include "catalog/column_metadata.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "common/uuid.hpp"
#include "connectors/delta/log/table_features.hpp"
#include "connectors/delta/write/constraints.hpp"
#include "connectors/delta/write/field_paths.hpp"
#include "connectors/delta/write/file_statistics.hpp"
#include "connectors/delta/write/generated_columns.hpp"
#include "connectors/delta/write/protocol_upgrades.hpp"
#include "connectors/delta/write/row_tracking.hpp"
#include "connectors/delta/write/schema_evolution.hpp"
#include "connectors/delta/write/table_properties.hpp"
#include "types/field_metadata.hpp"
#include "types/string_types.hpp"

namespace tenon::delta {
namespace {

void remove_mapping_metadata(const FieldPath& /*path*/, StructField& field) {
  field.metadata = remove_metadata_key(remove_metadata_key(field.metadata, kColumnIdKey), kPhysicalNameKey);
}

std::set<std::int64_t> get_column_mapping_ids(const StructType& schema) {
  std::set<std::int64_t> ids;
  visit_fields(schema, /*enters_collections=*/true, [&](const FieldPath&, const StructField& field) {
    if (const std::optional<std::int64_t> id = find_metadata_integer(field.metadata, kColumnIdKey)) ids.insert(*id);
  });
  return ids;
}

/// With `keeps_names`, the table has files with the logical names.
void assign_column_mapping(TableState& table, const TableState& old, bool keeps_names) {
  const std::set<std::int64_t> used_ids = get_column_mapping_ids(table.schema);
  std::int64_t max_id = std::max({get_integer_property(table.metadata, kMaxColumnIdProperty, 0),
                                  get_integer_property(old.metadata, kMaxColumnIdProperty, 0),
                                  used_ids.empty() ? 0 : *used_ids.rbegin()});
  table.schema = transform_fields(table.schema, [&](const FieldPath& path, StructField& field) {
    if (has_metadata_key(field.metadata, kColumnIdKey)) return;
    // A field that survives the replacement of the schema stays the same column for readers of the change feed.
    const StructField* old_field = find_nested_field(old.schema, path);
    const auto old_id = old_field ? find_metadata_integer(old_field->metadata, kColumnIdKey) : std::nullopt;
    const bool is_same_field =
        old_id && !used_ids.contains(*old_id) && make_nullable(old_field->dataType) == make_nullable(field.dataType);
    std::string physical_name = keeps_names ? field.name : "col-" + generate_uuid();
    if (is_same_field) physical_name = get_physical_name(*old_field, ColumnMappingMode::Name);
    field.metadata =
        set_metadata_json(field.metadata, kColumnIdKey, std::to_string(is_same_field ? *old_id : ++max_id));
    field.metadata = set_metadata_string(field.metadata, kPhysicalNameKey, physical_name);
  });
  table.metadata.configuration[kMaxColumnIdProperty] = std::to_string(max_id);
}

void update_column_mapping(TableState& table, const TableState& old, bool redefines_table) {
  const ColumnMappingMode mode = get_requested_mapping_mode(table.metadata);
  const ColumnMappingMode old_mode = get_column_mapping_mode(old.protocol, old.metadata);
  const bool changes_mode = !redefines_table && mode != old_mode;
  if (changes_mode && (old_mode != ColumnMappingMode::None || mode != ColumnMappingMode::Name)) {
    throw_error("DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE",
                "Changing column mapping mode from '{}' to '{}' is not supported.",
                old.metadata.find_property(kColumnMappingModeProperty).value_or("none"),
                table.metadata.find_property(kColumnMappingModeProperty).value_or("none"));
  }
  if (mode == ColumnMappingMode::None || changes_mode)
    table.schema = transform_fields(table.schema, remove_mapping_metadata);
  if (mode != ColumnMappingMode::None) assign_column_mapping(table, changes_mode ? TableState{} : old, changes_mode);
}

void check_field_names(const TableState& table) {
  const bool has_mapping = get_requested_mapping_mode(table.metadata) != ColumnMappingMode::None;
  std::set<std::string> paths;
  visit_fields(table.schema, /*enters_collections=*/true, [&](const FieldPath& path, const StructField& field) {
    if (!paths.insert(to_lower(format_qualified_name(path))).second) {
      throw_error("DELTA_DUPLICATE_COLUMNS_FOUND.METADATA_UPDATE", "Found duplicate column(s): {}.",
                  format_qualified_name(path));
    }
    if (has_mapping || field.name.find_first_of(" ,;{}()\n\t=") == std::string::npos) return;
    const bool is_partition_column = std::ranges::contains(table.metadata.partition_columns, path[0]);
    throw_error(
        is_partition_column ? "DELTA_INVALID_PARTITION_COLUMN_NAME" : "DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES",
        "Found invalid character(s) among ' ,;{{}}()\\n\\t=' in the column name {}. Rename it, or set the table "
        "property {} to 'name'.",
        format_qualified_name(path), kColumnMappingModeProperty);
  });
  if (!has_change_feed(table.metadata)) return;
  for (const char* name : {"_change_type", "_commit_version", "_commit_timestamp"}) {
    if (!paths.contains(name)) continue;
    throw_error("DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS",
                "A table with a change data feed cannot have a column with the reserved name {}.", name);
  }
}

void check_column_type(const StructField& column) {
  const auto is_unsupported = [](const DataType& type) {
    return is_interval(type) || type == TypeId::Time || !type.collation().empty();
  };
  if (any_nested_type(column.dataType, is_unsupported)) {
    throw_error("DELTA_UNSUPPORTED_DATA_TYPES", "A Delta table cannot have the column {} of the type {}.",
                quote_identifier(column.name), column.dataType.sql());
  }
  const auto has_unenforceable_not_null = [](const DataType& type) {
    return type != TypeId::Struct && std::ranges::any_of(type.fields(), [](const StructField& entry) {
             return entry.dataType == TypeId::Struct && entry.dataType.userDefinedJson().empty() &&
                    has_invariants(StructType(entry.dataType.fields()));
           });
  };
  if (any_nested_type(column.dataType, has_unenforceable_not_null)) {
    throw_error("DELTA_NESTED_NOT_NULL_CONSTRAINT",
                "The column {} has a NOT NULL field within an array or a map, which Delta cannot enforce.",
                quote_identifier(column.name));
  }
}

void check_partition_columns(const TableState& table) {
  const std::vector<std::string>& names = table.metadata.partition_columns;
  for (const std::string& name : names) {
    const StructField* column = find_nested_field(table.schema, {name});
    if (!column)
      throw_error("DELTA_PARTITION_COLUMN_NOT_FOUND", "Partition column {} not found in schema.",
                  quote_identifier(name));
    if (std::ranges::count(names, name) > 1)
      throw_error("DELTA_DUPLICATE_COLUMNS_FOUND.PARTITION_COLUMNS", "Found duplicate column(s): {}.", name);
    if (is_nested(column->dataType) || column->dataType == TypeId::Variant || column->dataType == TypeId::Null) {
      throw_error("DELTA_INVALID_PARTITION_COLUMN_TYPE", "Cannot partition by {}, of the type {}.",
                  quote_identifier(name), column->dataType.sql());
    }
    if (find_identity_column(*column))
      throw_error("DELTA_IDENTITY_COLUMNS_PARTITION_NOT_SUPPORTED", "Cannot partition by the identity column {}.",
                  name);
  }
  if (!names.empty() && names.size() == table.schema.fields.size())
    throw_error("DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION", "Cannot use all columns for partition columns.");
}

void check_computed_column(const StructField& column, const Protocol& protocol) {
  if (has_metadata_key(column.metadata, kCurrentDefaultKey) && !supports_feature(protocol, "allowColumnDefaults")) {
    throw_error("WRONG_COLUMN_DEFAULTS_FOR_DELTA_FEATURE_NOT_ENABLED",
                "The column {} has a DEFAULT, which needs the table property 'delta.feature.allowColumnDefaults' = "
                "'supported'.",
                quote_identifier(column.name));
  }
  if (!find_identity_column(column)) return;
  if (column.dataType != TypeId::Long) {
    throw_error("DELTA_IDENTITY_COLUMNS_UNSUPPORTED_DATA_TYPE", "The identity column {} must be a BIGINT, but is {}.",
                quote_identifier(column.name), column.dataType.sql());
  }
  if (is_generated_column(column)) {
    throw_error("DELTA_IDENTITY_COLUMNS_WITH_GENERATED_EXPRESSION",
                "The identity column {} cannot have a generation expression.", quote_identifier(column.name));
  }
}

/// A manifest lists whole files, so its readers would see deleted rows.
void check_manifest_generation(const Metadata& metadata) {
  if (!metadata.is_enabled(kSymlinkManifestProperty) || !metadata.is_enabled("delta.enableDeletionVectors")) return;
  throw_error(
      "DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED.PERSISTENT_DELETION_VECTORS_WITH_INCREMENTAL_MANIFEST_GENERATION",
      "{} and delta.enableDeletionVectors cannot both be true.", kSymlinkManifestProperty);
}

}  // namespace

TableState apply_metadata_update(Metadata metadata, const TableState* current, bool redefines_table,
                                 const QueryRunner& runner) {
  const TableState no_table;
  const TableState& old = current ? *current : no_table;
  TableState table{.schema = parse_schema(metadata.schema_string)};
  table.metadata = std::move(metadata);
  check_field_names(table);
  std::ranges::for_each(table.schema.fields, check_column_type);
  check_partition_columns(table);
  check_manifest_generation(table.metadata);
  validate_statistics_columns(table.schema, table.metadata);
  validate_stored_expressions(table.metadata, table.schema, runner);

  table.protocol = choose_protocol(current ? &current->protocol : nullptr, table.metadata, table.schema);
  std::erase_if(table.metadata.configuration, [](const auto& entry) { return is_protocol_property(entry.first); });
  for (const StructField& column : table.schema.fields) check_computed_column(column, table.protocol);
  update_column_mapping(table, old, redefines_table);
  if (!redefines_table && table.metadata.is_enabled(kTypeWideningProperty))
    table.schema = record_type_changes(table.schema, old.schema);
  name_row_tracking_columns(table.metadata, old.metadata, table.protocol);
  table.metadata.schema_string = format_schema(table.schema);
  return table;
}

StructType make_data_schema(const StructType& query_schema) {
  const StructType schema = remove_internal_metadata(to_delta_column_metadata(make_nullable(query_schema)));
  return transform_fields(schema, [](const FieldPath& path, StructField& field) {
    remove_mapping_metadata(path, field);
    for (const std::string_view key : {kCurrentDefaultKey, std::string_view("parquet.field.id")})
      field.metadata = remove_metadata_key(field.metadata, key);
  });
}

}  // namespace tenon::delta
