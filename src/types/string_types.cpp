#include "types/string_types.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "types/collation.hpp"
#include "types/field_metadata.hpp"
#include "types/user_defined_types.hpp"

namespace tenon {
namespace {

/// Maps a path such as "tags.element" to a provider and a name, such as "spark.UTF8_LCASE".
constexpr std::string_view kCollationsKey = "__COLLATIONS";

bool is_constrained(const DataType& type) { return type.stringConstraint() != StringConstraint::None; }

/// Applies `transform_string` to the strings that are reached from `path` without entering a struct, and
/// `transform_field` to the fields of the structs that are reached.
DataType map_string_paths(const DataType& type, const std::string& path,
                          absl::FunctionRef<DataType(const DataType&, const std::string&)> transform_string,
                          StructField (*transform_field)(StructField)) {
  if (is_user_defined(type)) return type;
  if (type == TypeId::String) return transform_string(type, path);
  if (!is_nested(type)) return type;
  std::vector<StructField> fields = type.fields();
  for (StructField& field : fields) {
    if (type == TypeId::Struct) {
      field = transform_field(std::move(field));
    } else {
      field.dataType = map_string_paths(field.dataType, path + "." + field.name, transform_string, transform_field);
    }
  }
  return type.withFields(std::move(fields));
}

}  // namespace

bool any_nested_type(const DataType& type, absl::FunctionRef<bool(const DataType&)> predicate) {
  return predicate(type) || std::ranges::any_of(type.fields(), [&](const StructField& field) {
           return any_nested_type(field.dataType, predicate);
         });
}

DataType map_string_types(const DataType& type, absl::FunctionRef<DataType(const DataType&)> transform) {
  if (!is_nested(type)) return type == TypeId::String ? transform(type) : type;
  std::vector<StructField> fields = type.fields();
  for (StructField& field : fields) field.dataType = map_string_types(field.dataType, transform);
  return type.withFields(std::move(fields));
}

bool has_char_type(const DataType& type) {
  return any_nested_type(
      type, [](const DataType& nested_type) { return nested_type.stringConstraint() == StringConstraint::Char; });
}

DataType remove_string_constraints(const DataType& type) {
  return map_string_types(type, [](const DataType& string) { return is_constrained(string) ? StringType : string; });
}

void check_no_string_constraints(const DataType& type) {
  if (!any_nested_type(type, is_constrained)) return;
  throw_error("UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING",
              "CHAR and VARCHAR can only declare a column of a table or view. Use STRING in \"{}\".", type.sql());
}

StructType move_string_constraints_to_metadata(StructType schema) {
  for (StructField& field : schema.fields) {
    if (!any_nested_type(field.dataType, is_constrained)) continue;
    field.metadata = set_metadata_string(field.metadata, kDeclaredTypeKey, field.dataType.simpleString());
    field.dataType = remove_string_constraints(field.dataType);
  }
  return schema;
}

std::string_view find_collation(const DataType& type) {
  std::string_view collation;
  any_nested_type(type, [&](const DataType& nested_type) {
    collation = nested_type.collation();
    return !collation.empty();
  });
  return collation;
}

DataType remove_collations(const DataType& type) {
  return map_string_types(type, [](const DataType&) { return StringType; });
}

StructField move_collations_to_type(StructField field) {
  const std::map<std::string, std::string> collations = find_metadata_strings(field.metadata, kCollationsKey);
  const auto collate = [&](const DataType& string, const std::string& path) {
    const auto found = collations.find(path);
    if (found == collations.end()) return string;
    return DataType::collatedString(found->second.substr(found->second.find('.') + 1));
  };
  field.dataType = map_string_paths(field.dataType, field.name, collate, move_collations_to_type);
  field.metadata = remove_metadata_key(field.metadata, kCollationsKey);
  return field;
}

StructField move_collations_to_metadata(StructField field) {
  std::map<std::string, std::string> collations;
  const auto record = [&](const DataType& string, const std::string& path) {
    const std::string name(string.collation());
    if (name.empty()) return string;
    if (name == kIndeterminateCollation) {
      throw_error("INDETERMINATE_COLLATION_IN_SCHEMA",
                  "The column {} has an indeterminate collation. Give it one with COLLATE.", quote_identifier(path));
    }
    collations[path] = (name.starts_with("UTF8_") ? "spark." : "icu.") + name;
    return StringType;
  };
  field.dataType = map_string_paths(field.dataType, field.name, record, move_collations_to_metadata);
  if (!collations.empty()) field.metadata = set_metadata_strings(field.metadata, kCollationsKey, collations);
  return field;
}

}  // namespace tenon
