#pragma once

#include "execution/pipeline.hpp"

namespace tenon {

/// Maps the rows of a batch independently, so that it may be applied to any slices of the batch.
struct RowWiseTransform {
  /// The expressions that `apply` evaluates.
  Exprs exprs{};
  /// It may change the encoding of its input's columns, but not their values. It is called concurrently.
  std::function<Batch(Batch& input)> apply{};
  /// The indices of the output columns whose payload may exceed that of the input.
  std::vector<std::size_t> computed_columns{};
};

/// Adds `transform`, and bounds both the memory that one call allocates and the payload of its output batches in
/// proportion to get_max_batch_bytes(). A batch of narrow rows is not divided.
///
/// The row count of a slice follows the bytes per row that the previous slice allocated. A call that allocates far more
/// than predicted is aborted, and repeated with fewer rows. That is not possible with a nondeterministic expression or
/// a UDF, so those rely on the prediction alone.
PipelineList add_sliced_transform(PipelineList pipelines, RowWiseTransform transform, const Settings& settings);

}  // namespace tenon
