#pragma once

#include "optimizer/optimizer_context.hpp"
#include "plan/plan.hpp"

namespace tenon {

/// Returns `plan`. If spark.sql.crossJoin.enabled is false, throws for a join whose sides no condition relates, unless
/// it has a literal conjunct, as an explicit cross join has.
PlanPtr check_cartesian_products(const PlanPtr& plan, OptimizerContext& context);

}  // namespace tenon
