#pragma once

#include "plan/expr.hpp"

// Weakens conditions to ones that reference only some of their columns.
namespace tenon {

/// Returns a condition on `columns` that the OR `condition` implies, or null if some disjunct does not constrain them.
ExprPtr infer_from_disjunction(const ExprPtr& condition, const ColumnSet& columns);
/// Returns deterministic conjuncts that `conjuncts` imply, and that reference only `columns` and call no UDF.
Exprs infer_conditions_on(const Exprs& conjuncts, const ColumnSet& columns);

}  // namespace tenon
