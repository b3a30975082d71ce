#pragma once

#include "analyzer/resolver.hpp"

namespace tenon {

struct ExtendedAggregation {
  /// Has the names of the original relation, over a plan that also computes `subexpressions`.
  AnalyzedRelationPtr relation;
  ResolvedSubexpressions subexpressions{};
};

/// As HAVING does, a filter or a sort directly above groupBy().agg() may use aggregate calls and grouping expressions
/// that the result lacks. Returns `input` itself if `clause` has none, or if `input` is any other relation.
ExtendedAggregation extend_aggregation(const AnalyzedRelationPtr& input, const ast::Exprs& clause,
                                       const QueryScope& context);

}  // namespace tenon
