#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>

namespace tenon {

/// Runs `task(index, worker)` for each index below `count`, on the calling thread and up to `thread_count - 1` others.
/// Tasks start in index order. `worker` is below `thread_count`, and no two running tasks have the same one.
///
/// Once a task returns false or throws, no further task starts. The exception of the lowest index is rethrown. Calls
/// may nest, and then share the query's workers. Returns whether every task returned true.
bool parallel_while(std::size_t thread_count, std::size_t count,
                    absl::FunctionRef<bool(std::size_t, std::size_t)> task);
void parallel_for(std::size_t thread_count, std::size_t count, absl::FunctionRef<void(std::size_t)> task);

inline std::size_t ceil_div(std::size_t value, std::size_t divisor) { return (value + divisor - 1) / divisor; }

/// Returns the first index in [begin, end) for which `predicate` is false. It must be true for a prefix of the range.
template <class Test>
std::size_t find_partition_point(std::size_t begin, std::size_t end, Test predicate) {
  while (begin < end) {
    const std::size_t middle = begin + (end - begin) / 2;
    if (predicate(middle)) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

/// Runs `task(begin, end)` for consecutive subranges of [0, count), each of at most `step` indices.
void parallel_ranges(std::size_t thread_count, std::size_t count, std::size_t step,
                     absl::FunctionRef<void(std::size_t, std::size_t)> task);

}  // namespace tenon
