#pragma once

#include "execution/operator.hpp"
#include "execution/spill/spill_writer.hpp"

namespace tenon {

/// A nearest join whose build side exceeds memory. Each chunk of `build_partitions` yields its own first matches for
/// every probe row, and a window with a rank limit merges them. The output has the columns of the in-memory join.
PipelineList join_spilled_nearest(const physical::Join& join, const Operator& probe, const Layout& build_layout,
                                  std::vector<SpillableBatches> build_partitions, const Settings& settings);

}  // namespace tenon
