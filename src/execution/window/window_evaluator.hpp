#pragma once

#include "execution/window/sorted_window_input.hpp"

namespace tenon {

/// Returns pipelines that produce the columns of `input`, followed by the results of the calls of `window`. One task
/// evaluates each group of small partitions, and all workers share a large one.
PipelineList evaluate_window(SortedWindowInput input, const physical::Window& window, const Settings& settings);

}  // namespace tenon
