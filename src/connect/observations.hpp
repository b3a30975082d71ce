#pragma once

#include "common/settings.hpp"
#include "connect/protocol.hpp"
#include "tenon/dataframe.hpp"

namespace tenon::connect {

/// A call of `df.observe`.
struct Observation {
  std::string name;
  std::int64_t plan_id;
  /// One row.
  DataFrame metrics;
};

/// Throws if another call in `observations` has the same name.
void add_observation(std::vector<Observation>& observations, Observation observation);

/// An error in a metric is part of the result, since it must not fail the query that is observed.
proto::ExecutePlanResponse::ObservedMetrics compute_observed_metrics(const Observation& observation,
                                                                     const Settings& settings);

}  // namespace tenon::connect
