#pragma once

#include <span>
#include <string_view>

#include "common/settings.hpp"
#include "plan/expr.hpp"

// Spark's rules for the collation of operands that must have the same one. An explicit collation (COLLATE) overrides
// an implicit one (a column or a cast of a string), which overrides a default one (a literal).
namespace tenon {

/// Casts the strings in `operands`, at any depth, to the collation with the highest precedence at their position. Two
/// different explicit collations are an error, and two others of equal precedence give kIndeterminateCollation.
void unify_collations(std::span<ExprPtr* const> operands, const Settings& settings);

/// Returns `value` with the collation `name` for each of its strings.
ExprPtr cast_to_collation(const ExprPtr& value, std::string_view name, const Settings& settings);

}  // namespace tenon
