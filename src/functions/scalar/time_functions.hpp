#pragma once

#include "functions/registry.hpp"
#include "functions/scalar/arithmetic.hpp"

// Functions and operators of TIME.
namespace tenon {

/// Call it after the functions of dates and timestamps, since it overloads some of them.
void register_time_functions(FunctionRegistry& registry);

/// Binds an operator of which at least one operand is a TIME.
ExprPtr bind_time_of_day_arithmetic(CallSite& site, Arithmetic operation, EvalMode eval_mode);
/// Binds `extract`. `function` is the one that extracts `field` from a timestamp, or is empty.
ExprPtr bind_time_of_day_field(CallSite& site, std::string_view function, std::string_view field);

/// Throws if the call is one that Spark refuses while spark.sql.timeType.enabled is false. Binders do not check this,
/// since a cluster task rebinds calls without the setting.
void check_time_call_enabled(std::string_view function, const Exprs& args, const DataType& result_type,
                             const Settings& settings);

}  // namespace tenon
