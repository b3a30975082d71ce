#pragma once

#include "execution/aggregate/aggregate_spec.hpp"
#include "execution/pipeline.hpp"

namespace tenon {

/// Runs `input` to its end, and returns the pipelines that produce `spec->output_columns`.
PipelineList aggregate_pipelines(const PipelineList& input, const AggregateSpecPtr& spec, const Settings& settings);

}  // namespace tenon
