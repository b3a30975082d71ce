#pragma once

#include "functions/registry.hpp"

namespace tenon {

/// Binds `min_by(value, key, k)`, or `max_by` if `is_max`: an array of the values of the k first keys.
AggregateFunction bind_top_values(CallSite& site, bool is_max);

}  // namespace tenon
