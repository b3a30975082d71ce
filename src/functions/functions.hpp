#pragma once

#include "common/settings.hpp"
#include "plan/aggregate_function.hpp"

// The built-in functions and operators, by lowercase name.
namespace tenon {

/// Checks and coerces the arguments of a scalar function.
ExprPtr bind_call(std::string_view name, Exprs args, const Settings& settings, std::vector<std::string> arg_names = {});

/// Whether the function describes the file that a row was read from, as input_file_name does.
bool is_input_file_function(std::string_view name);

bool is_aggregate(std::string_view name);
/// `order` is the WITHIN GROUP clause: pairs of a key and whether it is ascending.
AggregateFunction bind_aggregate(std::string_view name, Exprs args, const Settings& settings, bool ignore_nulls = false,
                                 std::vector<std::pair<ExprPtr, bool>> order = {});

/// Returns the parameter types that the higher-order function `name` passes to the lambda that follows
/// `preceding_args`.
std::vector<StructField> get_lambda_parameters(std::string_view name, const Exprs& preceding_args,
                                               const Settings& settings);
/// Returns a lambda argument: a call whose arguments are `parameters` and then `body`.
ExprPtr make_lambda(Exprs parameters, ExprPtr body);

/// Returns Spark's default column name for the call.
std::string format_call_label(std::string_view name, std::vector<std::string> arg_labels, bool distinct = false);
std::vector<std::string> list_function_names();

/// Returns TRUE if `conditions` is empty.
ExprPtr make_conjunction(Exprs conditions);
ExprPtr make_disjunction(Exprs conditions);
/// Returns `left <=> right` for two values of one type, which may be a map.
ExprPtr make_null_safe_equal(ExprPtr left, ExprPtr right);
/// Returns `value`, with `hint` appended to the message of any error that it raises.
ExprPtr add_error_hint(const ExprPtr& value, const std::string& hint);
ExprPtr make_struct(const std::vector<std::string>& names, Exprs fields);
ExprPtr make_struct(const DataType& type, Exprs fields);
ExprPtr make_field_access(const ExprPtr& value, std::size_t index);
/// Applies `transform` to each element of `array`.
ExprPtr make_array_transform(const ExprPtr& array, absl::FunctionRef<ExprPtr(const ExprPtr&)> transform,
                             const Settings& settings);

}  // namespace tenon
