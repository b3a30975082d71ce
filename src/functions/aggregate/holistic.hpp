#pragma once

#include "plan/aggregate_function.hpp"

namespace tenon {

/// An accumulator whose state holds a group's values: all of them, or thousands.
class ValueBufferingAccumulator : public Accumulator {};

/// Returns whether `function` has a ValueBufferingAccumulator, as median and collect_list do.
bool is_holistic(const AggregateFunction& function);

struct CallSite;

/// Removes the arguments after the first `value_arg_count`, which are constant parameters. Returns the function's name
/// followed by their values, since the name distinguishes calls.
std::string move_parameters_to_name(CallSite& site, std::size_t value_arg_count);

}  // namespace tenon
