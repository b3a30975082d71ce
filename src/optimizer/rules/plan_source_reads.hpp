#pragma once

#include "plan/plan.hpp"

namespace tenon {

/// Replaces each scan of a UserSource with the plan that reads it, and removes the conditions that the source applies.
/// It is offered those of the filters that only projections separate from the scan.
PlanPtr plan_source_reads(const PlanPtr& plan, const Settings& settings);

}  // namespace tenon
