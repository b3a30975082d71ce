#pragma once

#include "casts/cast.hpp"
#include "plan/expr.hpp"

namespace tenon {

/// Binds a CAST or a TRY_CAST that the query contains.
ExprPtr make_explicit_cast(const ExprPtr& value, const DataType& type, const Settings& settings, bool is_try = false);
/// Binds a cast that type coercion adds.
ExprPtr make_implicit_cast(const ExprPtr& value, const DataType& type, const Settings& settings);

}  // namespace tenon
