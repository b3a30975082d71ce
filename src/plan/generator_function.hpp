#pragma once

#include "plan/plan.hpp"

namespace tenon {

/// The `partition_function` of a MapBatches that derives each output row from one input row, and so forwards its
/// input's columns, as Generate does. The physical planner appends the required ones to the node's arguments, and the
/// call returns them after its own columns.
struct GeneratorFunction {
  PartitionCall operator()() const { return start_call(); }

  PartitionFunction start_call;
  /// The estimated number of output rows for each input row.
  double fanout = 1;
};

/// Returns null for a map that forwards no columns.
inline const GeneratorFunction* find_generator(const plan::MapBatches& map) {
  return map.partition_function.target<GeneratorFunction>();
}

inline bool is_generator_map(const Plan& node) {
  const auto* map = node.as<plan::MapBatches>();
  return map && find_generator(*map);
}

}  // namespace tenon
