#include "connectors/file_scan/file_split.hpp"

#include <algorithm>
#include <cmath>

#include "filesystem/text_decompression.hpp"
#include "runtime/parallel.hpp"

namespace tenon {
namespace {

/// Opening a file costs as much as reading this fraction of a task's maximum size.
constexpr std::size_t kOpenCostDivisor = 64;
/// A task is worth starting only if it costs as much as opening this many files.
constexpr std::size_t kMinTaskOpenCosts = 4;

/// Returns subrange `index` of `count` equal ones.
FileRange get_subrange(const FileRange& range, std::size_t index, std::size_t count) {
  const auto interpolate = [&](std::size_t boundary) {
    return std::lerp(range.begin, range.end, static_cast<double>(boundary) / static_cast<double>(count));
  };
  return {.begin = interpolate(index), .end = interpolate(index + 1)};
}

}  // namespace

std::vector<std::size_t> sample_splits(std::size_t split_count) {
  constexpr std::size_t kMaxSampleSize = 8;
  const std::size_t sample_size = std::min(split_count, kMaxSampleSize);
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < sample_size; ++i)
    indices.push_back(i * (split_count - 1) / std::max<std::size_t>(sample_size - 1, 1));
  return indices;
}

std::vector<std::vector<FileSplit>> pack_file_splits(std::vector<FileSplit> splits, std::size_t max_bytes,
                                                     std::size_t min_task_count) {
  const std::size_t open_cost = max_bytes / kOpenCostDivisor;
  const auto get_cost = [&](const FileSplit& split) {
    const auto file_size = static_cast<double>(split.version.value_or(FileVersion{}).size);
    return static_cast<std::size_t>(file_size * split.range.get_fraction()) + open_cost + 1;
  };
  std::size_t total_cost = 0;
  for (const FileSplit& split : splits) total_cost += get_cost(split);
  const std::size_t target_cost =
      std::clamp(ceil_div(total_cost, min_task_count), open_cost * kMinTaskOpenCosts + 1, max_bytes + 1);

  std::vector<std::vector<FileSplit>> tasks;
  std::size_t remaining_cost = 0;
  for (FileSplit& split : splits) {
    const std::size_t cost = get_cost(split);
    if (cost > target_cost && get_compression_from_extension(split.path).empty()) {
      const std::size_t task_count = ceil_div(cost, target_cost);
      for (std::size_t i = 0; i < task_count; ++i)
        tasks.emplace_back().emplace_back(split).range = get_subrange(split.range, i, task_count);
      remaining_cost = 0;
      continue;
    }
    if (cost > remaining_cost) {
      tasks.emplace_back();
      remaining_cost = target_cost;
    }
    tasks.back().push_back(std::move(split));
    remaining_cost -= std::min(remaining_cost, cost);
  }
  return tasks;
}

}  // namespace tenon
