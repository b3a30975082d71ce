#pragma once

#include <absl/functional/function_ref.h>

#include "types/types.hpp"

// CHAR(n), VARCHAR(n) and collations, at any depth of a type, and Spark's way of keeping them in field metadata.
namespace tenon {

/// The metadata entry of a STRING column that holds the CHAR or VARCHAR type that it was declared with.
inline constexpr std::string_view kDeclaredTypeKey = "__CHAR_VARCHAR_TYPE_STRING";

/// Returns whether `predicate` is true for `type` or for a type nested in it.
bool any_nested_type(const DataType& type, absl::FunctionRef<bool(const DataType&)> predicate);
/// Returns `type` with `transform` applied to each string type in it.
DataType map_string_types(const DataType& type, absl::FunctionRef<DataType(const DataType&)> transform);

/// Whether it contains CHAR(n), as opposed to VARCHAR(n).
bool has_char_type(const DataType& type);
/// Replaces CHAR and VARCHAR with STRING.
DataType remove_string_constraints(const DataType& type);
/// Throws UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING if `type` contains CHAR or VARCHAR.
void check_no_string_constraints(const DataType& type);
/// Replaces CHAR and VARCHAR with STRING, and records each changed column's type under kDeclaredTypeKey.
StructType move_string_constraints_to_metadata(StructType schema);

/// Returns the first collation in `type` that is not UTF8_BINARY, or an empty name.
std::string_view find_collation(const DataType& type);
inline bool has_collation(const DataType& type) { return !find_collation(type).empty(); }
DataType remove_collations(const DataType& type);
/// Moves the `__COLLATIONS` entries of `field` and of its nested fields, as Spark's JSON has them, into the type.
StructField move_collations_to_type(StructField field);
/// The inverse of move_collations_to_type.
StructField move_collations_to_metadata(StructField field);

}  // namespace tenon
