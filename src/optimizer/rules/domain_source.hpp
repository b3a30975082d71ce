#pragma once

#include "plan/plan.hpp"

namespace tenon {

/// Returns a plan that has at least the combinations of values that `columns` take in `plan`. It leaves out the joins
/// of other subqueries, so that copying it for each correlated subquery does not double the query each time.
PlanPtr make_domain_source(const PlanPtr& plan, const ColumnSet& columns);

}  // namespace tenon
