#pragma once

#include "execution/aggregate/aggregate_partitioner.hpp"

namespace tenon {

/// Returns a source that merges and finalizes the groups of `runs`, one range of partitions for each morsel. Each group
/// receives the runs in their order. `input_row_count` is the number of rows that the runs were made from.
MorselSource make_merge_source(std::shared_ptr<AggregatePartitioner> partitioner, std::vector<AggregateRun> runs,
                               std::size_t partition_count, std::size_t input_row_count);

}  // namespace tenon
