#pragma once

#include <string_view>

#include "plan/ast.hpp"

namespace tenon::connect {

/// Translates a call of a function that PySpark's own libraries send, and that SQL lacks. Returns null for any other
/// `name`.
ast::ExprPtr translate_internal_call(std::string_view name, const ast::Exprs& args);

}  // namespace tenon::connect
