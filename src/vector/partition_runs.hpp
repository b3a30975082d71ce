#pragma once

#include "runtime/parallel.hpp"
#include "vector/vector.hpp"

namespace tenon {

struct PartitionRun {
  std::size_t partition;
  Batch rows;
};

/// Splits `batch`, which is sorted by an INT partition id in its last column, at each change of the id. The runs do not
/// have that column.
inline std::vector<PartitionRun> split_by_partition(Batch batch) {
  const Vector ids = std::move(batch.columns.back());
  batch.columns.pop_back();
  std::vector<PartitionRun> runs;
  for (std::size_t begin = 0; begin < batch.row_count;) {
    const auto id = ids.at<std::int32_t>(begin);
    const std::size_t end =
        find_partition_point(begin, batch.row_count, [&](std::size_t row) { return ids.at<std::int32_t>(row) == id; });
    runs.push_back({static_cast<std::size_t>(id), batch.slice(begin, end - begin)});
    begin = end;
  }
  return runs;
}

}  // namespace tenon
