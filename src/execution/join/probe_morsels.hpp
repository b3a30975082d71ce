#pragma once

#include "execution/join/join_plan.hpp"
#include "execution/pipeline.hpp"

namespace tenon {

/// Returns the rows of `probe`, in order. If they are few and some have many candidates in `table`, they are
/// materialized and cut into smaller morsels, so that all threads have work.
PipelineList balance_probe_morsels(PipelineList probe, double estimated_row_count, const JoinPlan& plan,
                                   const JoinTable& table, const Settings& settings);

}  // namespace tenon
