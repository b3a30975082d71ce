#pragma once

#include "common/settings.hpp"
#include "plan/expr.hpp"

// Functions that rewrite values, at any depth of nesting, so that binary comparison and hashing give Spark's answer.
// Each of the make_ functions returns `value` itself if its type needs no rewrite.
namespace tenon {

class FunctionRegistry;
void add_key_functions(FunctionRegistry& registry);

/// Replaces collated strings with binary ones that have their order and equality. Throws for an unsupported collation.
ExprPtr make_collation_key(const ExprPtr& value, const Settings& settings);
/// Sorts the entries of maps by key.
ExprPtr make_sorted_maps(const ExprPtr& value, const Settings& settings);
/// Pads with spaces each string that is CHAR(n) in `declared_type` and is shorter than n.
ExprPtr make_padded_chars(const ExprPtr& value, const DataType& declared_type, const Settings& settings);

/// Replaces -0.0 with 0.0.
Vector normalize_zeros(const Vector& values);

}  // namespace tenon
