#pragma once

#include "plan/ast.hpp"

namespace tenon::ast {

inline constexpr std::int64_t kMaxNearestMatchCount = 100'000;

/// Returns the join of `nearestByJoin`, whose arguments these are. Throws if one is invalid.
Join make_nearest_join(ExprPtr ranking, std::int64_t match_count, std::string_view mode, std::string_view direction,
                       std::string_view join_type);

}  // namespace tenon::ast
