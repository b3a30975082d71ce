#pragma once

#include <parquet/schema.h>

#include "common/settings.hpp"
#include "vector/vector.hpp"

// The type conversions between what one Parquet file holds and what its table says.
namespace tenon {

/// The greatest integer up to which DOUBLE holds every integer.
inline constexpr std::int64_t kMaxExactDoubleInteger = std::int64_t{1} << 53;

/// Fields are matched by name. With `allows_widening`, two types also merge into a lossless widening of both.
DataType merge_file_types(const DataType& left, const DataType& right, std::string_view name, bool allows_widening,
                          const Settings& settings);

/// Returns true if Spark reads `column`, whose values have the type `file_type`, as `type`.
bool is_readable_as(const parquet::ColumnDescriptor& column, const DataType& file_type, const DataType& type);
/// Includes BIGINT to DOUBLE, for which convert_leaf_values checks each value.
bool is_lossless_widening(const DataType& from, const DataType& to);

/// For a conversion that one of the two functions above allows. Throws if a value does not fit `type` exactly.
Vector convert_leaf_values(const Vector& values, const DataType& type, const Settings& settings);

}  // namespace tenon
