#pragma once

#include "connectors/query_runner.hpp"

namespace tenon {

enum class SpaceFillingCurve : std::uint8_t { ZOrder, Hilbert };

/// Returns a sort key for `rows` by which a range of rows has a narrow range of each of `columns`. It samples `rows`,
/// of which there are about `row_count`, so that skewed values are spread evenly along the curve.
ast::ExprPtr make_clustering_key(const ast::RelationPtr& rows, double row_count, const ast::Exprs& columns,
                                 SpaceFillingCurve curve, const QueryRunner& runner);

}  // namespace tenon
