#include "connectors/delta/write/column_changes.hpp"

#include <algorithm>

#include "analyzer/store_assignment.hpp"
#include "common/errors.hpp"
#include "connectors/delta/write/field_paths.hpp"
#include "connectors/delta/write/generated_columns.hpp"
#include "connectors/delta/write/table_properties.hpp"
#include "types/field_metadata.hpp"
#include "types/string_types.hpp"

namespace tenon::delta {
namespace {

/// For types that are not both nested. They may be CHAR or VARCHAR.
bool can_change_type(const DataType& from, const DataType& to, const Metadata& metadata) {
  if (from == to || from == TypeId::Null) return true;
  if (from == TypeId::String && to == TypeId::String) {
    const bool is_long_enough = from.stringConstraint() != StringConstraint::None && to.length() >= from.length();
    return to.stringConstraint() == StringConstraint::None ||
           (to.stringConstraint() == StringConstraint::Varchar && is_long_enough);
  }
  return metadata.is_enabled(kTypeWideningProperty) && is_widening_supported(from, to);
}

[[noreturn]] void throw_unsupported_replacement(std::string_view reason, std::string_view action,
                                                const FieldPath& path) {
  throw_error(fmt::format("DELTA_UNSUPPORTED_ALTER_TABLE_REPLACE_COL_OP.{}", reason), "REPLACE COLUMNS cannot {} {}.",
              action, format_qualified_name(path));
}

void check_replacement(const StructField& old_field, const StructField& field, const FieldPath& path,
                       const Metadata& metadata) {
  if (old_field.nullable && !field.nullable)
    throw_unsupported_replacement("TIGHTEN_NULLABILITY", "add NOT NULL to", path);
  const DataType old_type = get_declared_type(old_field);
  const DataType type = get_declared_type(field);
  if (!is_nested(type) || type.id() != old_type.id()) {
    if (!can_change_type(old_type, type, metadata))
      throw_unsupported_replacement("CHANGE_DATA_TYPE", "change the type of", path);
    return;
  }
  const StructType old_children(old_type.fields());
  const StructType children(type.fields());
  const auto get_child_path = [&](const StructField& child) {
    FieldPath child_path = path;
    child_path.push_back(child.name);
    return child_path;
  };
  bool adds_field = false;
  for (const StructField& child : children.fields) {
    const StructField* old_child = find_nested_field(old_children, {child.name});
    if (old_child) check_replacement(*old_child, child, get_child_path(child), metadata);
    if (!old_child && !child.nullable)
      throw_unsupported_replacement("ADD_NON_NULLABLE_COLUMN", "add the NOT NULL column", get_child_path(child));
    adds_field = adds_field || !old_child;
  }
  for (const StructField& old_child : old_children.fields) {
    if (find_nested_field(children, {old_child.name})) continue;
    if (adds_field) {
      throw_error("DELTA_AMBIGUOUS_DATA_TYPE_CHANGE",
                  "REPLACE COLUMNS cannot both add a column and drop {}, which may be a rename.",
                  format_qualified_name(get_child_path(old_child)));
    }
    if (get_requested_mapping_mode(metadata) == ColumnMappingMode::None)
      throw_unsupported_replacement("DROP_COLUMNS", "drop the column", get_child_path(old_child));
  }
}

}  // namespace

void check_column_change(const table_change::AlterColumn& change, const StructField& field, const Metadata& metadata) {
  const std::string name = format_qualified_name(change.path);
  const DataType type = get_declared_type(field);
  if (change.type && is_nested(type) && *change.type != type) {
    const char* collection = type == TypeId::Array ? "ARRAY" : "MAP";
    throw_error(fmt::format("DELTA_CANNOT_UPDATE_{}_FIELD", type == TypeId::Struct ? "STRUCT" : collection),
                "Cannot change the type of the nested column {}. Change its fields, elements, keys or values.", name);
  }
  if (change.type && !can_change_type(type, *change.type, metadata)) {
    throw_error(
        "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP",
        "ALTER TABLE CHANGE COLUMN is not supported for changing column {} from {} to {}.{}", name, type.sql(),
        change.type->sql(),
        is_widening_supported(type, *change.type) ? " Set the table property delta.enableTypeWidening to true." : "");
  }
  if (field.nullable && change.is_nullable == false)
    throw_error("DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP", "Cannot change nullable column to non-nullable: {}.",
                name);
  if (change.default_value && find_identity_column(field))
    throw_error("DELTA_IDENTITY_COLUMNS_ALTER_COLUMN_NOT_SUPPORTED", "The identity column {} cannot have a default.",
                name);
}

StructType replace_columns(const StructType& old_schema, const StructType& new_schema, const Metadata& metadata) {
  if (std::ranges::any_of(old_schema.fields,
                          [](const StructField& column) { return find_identity_column(column).has_value(); }))
    throw_error("DELTA_IDENTITY_COLUMNS_REPLACE_COLUMN_NOT_SUPPORTED",
                "Cannot replace the columns of a table with an identity column.");
  check_replacement({"", DataType::structOf(old_schema.fields)}, {"", DataType::structOf(new_schema.fields)}, {},
                    metadata);
  return transform_fields(new_schema, [&](const FieldPath& path, StructField& field) {
    const StructField* old_field = find_nested_field(old_schema, path);
    if (!old_field) return;
    std::string field_metadata = remove_metadata_key(old_field->metadata, kDeclaredTypeKey);
    for (const std::string_view key : {kCommentKey, kDeclaredTypeKey}) {
      if (const std::optional<std::string> value = find_metadata_string(field.metadata, key))
        field_metadata = set_metadata_string(field_metadata, key, *value);
    }
    field.name = old_field->name;
    field.metadata = std::move(field_metadata);
  });
}

}  // namespace tenon::delta
