#include "connectors/delta/write/schema_evolution.hpp"

#include "analyzer/store_assignment.hpp"
#include "common/errors.hpp"
#include "common/json_text.hpp"
#include "common/strings.hpp"
#include "connectors/delta/write/field_paths.hpp"
#include "connectors/delta/write/table_properties.hpp"
#include "formats/parquet/spark_schema.hpp"
#include "types/field_metadata.hpp"

namespace tenon::delta {
namespace {

bool should_widen(const DataType& from, const DataType& to, SchemaMergeRules::Widening widening) {
  if (widening == SchemaMergeRules::Widening::Never || !is_widening_supported(from, to)) return false;
  return widening == SchemaMergeRules::Widening::Always || !is_integral(from) || is_integral(to);
}

DataType merge_leaf_types(const DataType& table_type, const DataType& data_type, const FieldPath& path,
                          const SchemaMergeRules& rules) {
  if (table_type == data_type || data_type == TypeId::Null) return table_type;
  if (table_type == TypeId::Null || should_widen(table_type, data_type, rules.widening))
    return make_nullable(data_type);
  if (rules.keeps_existing_types) return table_type;
  // Parquet stores these three alike.
  const auto is_small_integer = [](const DataType& type) { return is_integral(type) && type != TypeId::Long; };
  if (is_small_integer(table_type) && is_small_integer(data_type))
    return is_widening_supported(table_type, data_type) ? data_type : table_type;
  throw_error("DELTA_FAILED_TO_MERGE_FIELDS",
              "Failed to merge fields '{0}' and '{0}': {1} is {2} in the table and {3} in the data.", path[0],
              format_qualified_name(path), table_type.sql(), data_type.sql());
}

/// Adds the JSON of each widening that belongs to one struct field. `path` leads from it through arrays and maps.
void add_type_changes(const DataType& from, const DataType& to, const FieldPath& path,
                      std::vector<std::string>& changes) {
  if (from == TypeId::Struct || from == to) return;
  if (is_nested(from) && from.id() == to.id()) {
    for (std::size_t i = 0; i < from.fields().size(); ++i) {
      FieldPath child_path = path;
      child_path.push_back(from.fields()[i].name);
      add_type_changes(from.child(i), to.child(i), child_path, changes);
    }
  } else if (is_widening_supported(from, to)) {
    JsonMembers change{{"fromType", to_spark_schema_json(from)}, {"toType", to_spark_schema_json(to)}};
    if (!path.empty()) change["fieldPath"] = to_json_string(join_strings(path, "."));
    changes.push_back(to_json_object(change));
  }
}

}  // namespace

SchemaMergeRules get_schema_merge_rules(const Metadata& metadata, const Settings& settings) {
  const std::string mode = settings.get_string("spark.databricks.delta.typeWidening.allowAutomaticWidening");
  if (!metadata.is_enabled(kTypeWideningProperty) || mode == "NEVER") return {};
  return {.widening = mode == "ALWAYS" ? SchemaMergeRules::Widening::Always : SchemaMergeRules::Widening::SameFamily};
}

StructType evolve_schema(const StructType& table_schema, const StructType& data_schema, const SchemaMergeRules& rules,
                         const Settings& settings) {
  std::optional<Settings> insensitive_settings;
  if (settings.case_sensitive) insensitive_settings.emplace(settings).case_sensitive = false;
  return merge_schemas(table_schema, data_schema, rules.matches_by_name,
                       insensitive_settings ? *insensitive_settings : settings,
                       std::bind_back(merge_leaf_types, rules));
}

StructType record_type_changes(const StructType& schema, const StructType& old_schema) {
  return transform_fields(schema, [&](const FieldPath& path, StructField& field) {
    const StructField* old_field = find_nested_field(old_schema, path);
    std::vector<std::string> changes;
    if (old_field) add_type_changes(old_field->dataType, field.dataType, {}, changes);
    if (changes.empty()) return;
    const std::string earlier = find_metadata_json(old_field->metadata, kTypeChangesKey).value_or("[]");
    if (earlier.size() > 2) changes.insert(changes.begin(), earlier.substr(1, earlier.size() - 2));
    field.metadata = set_metadata_json(field.metadata, kTypeChangesKey, to_json_array(changes));
  });
}

}  // namespace tenon::delta
