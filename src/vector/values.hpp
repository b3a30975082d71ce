#pragma once

#include "tenon/value.hpp"
#include "vector/builder.hpp"

// Conversions between the public API's boxed values and vectors.
namespace tenon {

/// Returns the type of a literal. The element types of an array or a map are merged.
DataType infer_value_type(const Value& value);
/// Returns a type that holds the values of both types, for data whose type is inferred row by row.
DataType merge_inferred_types(const DataType& left, const DataType& right);
/// Throws unless `value` fits the builder's type exactly. The error names `column_name`.
void append_boxed_value(VectorBuilder& builder, const Value& value, bool nullable, std::string_view column_name);
Value get_boxed_value(const Vector& vector, std::size_t row);
/// Returns a constant vector with one row.
Vector make_constant_vector(const Value& value);

}  // namespace tenon
