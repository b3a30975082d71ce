#pragma once

#include "common/settings.hpp"
#include "plan/expr.hpp"

// The checks that a value passes when it is stored in a table. `column_name` is for their error messages.
namespace tenon {

class FunctionRegistry;

/// The result is not nullable. It throws NOT_NULL_ASSERT_VIOLATION for a NULL.
ExprPtr make_not_null_check(const ExprPtr& value, const std::string& column_name, const Settings& settings);
/// Casts between numeric types, and throws `condition` for a value that is out of range.
ExprPtr make_narrowing_cast(const ExprPtr& value, const DataType& type, const std::string& column_name,
                            const std::string& condition, const Settings& settings);
/// If `declared_type` is CHAR(n) or VARCHAR(n), removes trailing spaces beyond n characters, throws EXCEED_LIMIT_LENGTH
/// if the string is still longer, and pads a CHAR.
ExprPtr make_length_check(const ExprPtr& value, const DataType& declared_type, const Settings& settings);
/// Returns the same values as `type`, which differs only in field names, nullability and user-defined types.
ExprPtr make_retyped_value(const ExprPtr& value, const DataType& type, const Settings& settings);

void register_store_check_functions(FunctionRegistry& registry);

}  // namespace tenon
