#pragma once

#include "plan/aggregate_function.hpp"

namespace tenon {

/// Returns an accumulator that passes each group's distinct arguments to `function` once.
std::unique_ptr<Accumulator> create_distinct_accumulator(const AggregateFunction& function);

}  // namespace tenon
