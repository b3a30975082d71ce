#pragma once

#include "analyzer/resolver.hpp"

namespace tenon {

/// Applies `* EXCEPT (excluded)` to the `columns` of the star. A name may be that of a struct's field, at any depth.
std::vector<ResolvedExpr> exclude_columns(std::span<const ResolvedExpr> columns, const ast::Exprs& excluded,
                                          const Settings& settings);

}  // namespace tenon
