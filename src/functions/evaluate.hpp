#pragma once

#include "plan/expr.hpp"

namespace tenon {

/// Returns a vector of `bindings.row_count` rows, in any encoding.
Vector evaluate(const ExprPtr& expr, const Bindings& bindings);
/// Returns the bindings that `expr` references, restricted to `rows`.
Bindings take_bindings(const ExprPtr& expr, const Bindings& bindings, RowIndices rows);
/// Evaluates `expr` only for the ascending indices `rows`, so that other rows cannot raise an error.
Vector evaluate_rows(const ExprPtr& expr, const Bindings& bindings, RowIndices rows);
/// Evaluates an `expr` that references no column, and returns a constant vector with one row.
Vector evaluate_constant(const ExprPtr& expr);

}  // namespace tenon
