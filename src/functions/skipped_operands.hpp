#pragma once

#include <optional>

#include "plan/expr.hpp"

// Spark simplifies first and evaluates row by row, so some operands never run and cannot raise an error. Tenon
// evaluates every operand for the entire batch, and calls these functions only after an error.
namespace tenon {

/// Returns the call's result if it follows without evaluating all operands: an element of a struct, array or map that
/// the operand constructs, or a constant operand that decides the result.
std::optional<Vector> evaluate_simplified(const Expr& call, const Bindings& bindings);

/// Evaluates the operands of a call with an eager kernel. If the kernel propagates NULLs, an operand is NULL, and is
/// not evaluated, in the rows where an earlier one in Spark's order of evaluation is NULL.
std::vector<Vector> evaluate_operands_until_null(const Expr& call, const Bindings& bindings);

/// Whether evaluating `expr` a second time, after an error, has no observable effect.
inline bool can_evaluate_again(const Expr& expr) { return expr.summary.deterministic && !expr.summary.has_udf; }

}  // namespace tenon
