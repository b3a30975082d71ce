#pragma once

#include "plan/ast.hpp"

namespace tenon::ast {

/// Returns the inner join `join` as the user's explicit cross join, which spark.sql.crossJoin.enabled cannot forbid. It
/// differs by the conjunct TRUE.
Join make_cross_join(Join join = {});
bool is_cross_join(const Join& join);

}  // namespace tenon::ast
