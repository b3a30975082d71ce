#pragma once

#include "execution/join/join_plan.hpp"
#include "execution/pipeline.hpp"
#include "execution/spill/spill_writer.hpp"

namespace tenon {

/// Grace hash join for a build side that exceeds memory. A partition that is still too large is repartitioned. One that
/// cannot be split, because it has one key or the join has none, is built in chunks, and each chunk is probed with all
/// probe rows of the partition.
PipelineList join_partitions(const JoinPlanPtr& plan, std::vector<SpillableBatches> build, const PipelineList& probe,
                             const Settings& settings);

// sorted_as_of_join.cpp
/// Returns the equality keys followed by the time.
std::vector<SortKey> get_as_of_sort_keys(const JoinPlan& plan, bool is_build_side);
/// Out-of-core as-of join. The nearest match cannot be found one chunk at a time, so both sides are sorted by key and
/// time. `build` must be in that order, with the sort keys as its last columns.
PipelineList join_sorted_as_of(const JoinPlanPtr& plan, const PipelineList& build, const PipelineList& probe,
                               const Settings& settings);

}  // namespace tenon
