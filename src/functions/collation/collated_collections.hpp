#pragma once

#include "functions/registry.hpp"

// Array and map functions that compare collated values. Each binds the ordinary function over collation keys, and then
// replaces the keys in its result with the values that they came from. The operands have one collation already.
namespace tenon {

void register_key_restoration(FunctionRegistry& registry);

/// Binds the call over the collation keys of its arguments, for a result that has no string.
ExprPtr bind_over_keys(CallSite& site);
/// For a function that returns an array of some of its arguments' elements, such as `array_distinct`.
ExprPtr bind_element_selection(CallSite& site);
/// For `array_min`, `array_max`, `least` and `greatest`.
ExprPtr bind_extreme_value(CallSite& site);
/// For a function of a map and a key.
ExprPtr bind_key_lookup(CallSite& site);
/// Applies spark.sql.mapKeyDedupPolicy to the keys of `map` that are equal under their collation.
ExprPtr deduplicate_collated_keys(const CallSite& site, const ExprPtr& map);

}  // namespace tenon
