#pragma once

#include "execution/execute.hpp"

namespace tenon {

/// As materialize_query, but runs on the cluster if `settings` has one as its master.
SpillableBatches materialize_on_master(const Query& query, const Settings& settings);

}  // namespace tenon
