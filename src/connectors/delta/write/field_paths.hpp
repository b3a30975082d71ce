#pragma once

#include <absl/functional/function_ref.h>

#include "catalog/table_change.hpp"
#include "common/quoting.hpp"
#include "connectors/delta/log/schema.hpp"
#include "plan/ast.hpp"

// Paths of nested fields. Delta's names ignore letter case, whatever the session's setting.
namespace tenon::delta {

using FieldVisitor = absl::FunctionRef<void(const FieldPath& path, const StructField& field)>;
using FieldTransform = absl::FunctionRef<void(const FieldPath& path, StructField& field)>;

/// Visits each column and struct field before its own fields. With `enters_collections`, also the fields of the structs
/// in arrays and maps, whose paths have "element", "key" or "value".
void visit_fields(const StructType& schema, bool enters_collections, FieldVisitor visit);
/// As visit_fields with `enters_collections`.
StructType transform_fields(StructType schema, FieldTransform transform);

/// Returns null if there is no such field.
const StructField* find_nested_field(const StructType& schema, const FieldPath& path);
/// These two convert the path of a struct field, and return nullopt if there is no such field.
std::optional<FieldPath> find_physical_path(const StructType& schema, const FieldPath& path, ColumnMappingMode mode);
std::optional<FieldPath> find_logical_path(const StructType& schema, const FieldPath& physical_path,
                                           ColumnMappingMode mode);
bool has_path_prefix(const FieldPath& path, const FieldPath& prefix);

/// Applies format_qualified_name to each path.
std::vector<std::string> format_field_paths(const std::vector<FieldPath>& paths);
/// Parses paths that are separated by commas.
std::vector<FieldPath> parse_field_paths(std::string_view text);

ast::ExprPtr make_field_reference(const FieldPath& path);
/// Returns the distinct names in `expr`, sorted, that are fields of `schema`.
std::vector<FieldPath> get_referenced_fields(const ast::ExprPtr& expr, const StructType& schema);

}  // namespace tenon::delta
