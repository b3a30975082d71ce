#pragma once

#include "common/error_origin.hpp"
#include "plan/ast.hpp"

namespace tenon::ast {

/// Returns a pointer to the same node, for which find_origin returns `origin`.
ExprPtr with_origin(ExprPtr expr, OriginPtr origin);
/// Returns null if `expr` has no origin. The result lives as long as `expr`.
const Origin* find_origin(const ExprPtr& expr);

}  // namespace tenon::ast
