#pragma once

#include <optional>

#include "common/settings.hpp"
#include "types/types.hpp"

// Spark's type coercion rules. They differ with ANSI on and off.
namespace tenon {

/// Returns the common type for a UNION's column, a CASE's branches or an array's elements.
std::optional<DataType> find_wider_type(const DataType& left, const DataType& right, const Settings& settings);
/// Like find_wider_type, but a string is compatible only with a string.
std::optional<DataType> find_wider_type_without_string_promotion(const DataType& left, const DataType& right,
                                                                 const Settings& settings);
/// Returns the type in which the two are compared. Struct fields are matched by position.
std::optional<DataType> find_comparison_type(const DataType& left, const DataType& right, const Settings& settings);
/// Returns whether an argument of `source_type` is cast implicitly to a parameter of `target_type`.
bool can_cast_implicitly(const DataType& source_type, const DataType& target_type);
/// Returns whether every value converts without loss.
bool can_up_cast(const DataType& source_type, const DataType& target_type);

/// The decimal type that holds every value of an integer or decimal type.
DataType to_decimal_type(const DataType& type);
/// If `precision` exceeds 38, reduces the scale, to no less than 6, to preserve integer digits.
DataType make_adjusted_decimal(int precision, int scale);
/// Clamps `precision` and `scale` to 38.
DataType make_bounded_decimal(int precision, int scale);

}  // namespace tenon
