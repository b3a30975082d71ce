#pragma once

#include "execution/operator.hpp"
#include "execution/spill/spill_writer.hpp"

namespace tenon {

/// Creates one operator for each node of `query`, and returns that of its root.
OperatorPtr create_operators(const PhysicalQuery& query);

/// Runs `window.aggregate_join` over `batches`, which are the rows of `window_input`.
PipelineList open_aggregate_join(const physical::Window& window, const PhysicalPlan& window_input,
                                 SpillableBatches batches, const Exprs& output_columns, const Settings& settings);

}  // namespace tenon
