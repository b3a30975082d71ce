#include "runtime/parallel.hpp"

#include <algorithm>

#include "runtime/task_group.hpp"
#include "runtime/task_scheduler.hpp"

namespace tenon {

bool parallel_while(std::size_t thread_count, std::size_t count,
                    absl::FunctionRef<bool(std::size_t, std::size_t)> task) {
  if (thread_count <= 1 || count <= 1) {
    for (std::size_t index = 0; index < count; ++index) {
      check_cancelled();
      if (!task(index, 0)) return false;
    }
    return true;
  }
  check_cancelled();
  const ScopedWorkerShare share(thread_count);
  TaskGroup group(std::min(thread_count, count), count, task);
  run_task_group(group);
  return group.finish();
}

void parallel_for(std::size_t thread_count, std::size_t count, absl::FunctionRef<void(std::size_t)> task) {
  parallel_while(thread_count, count, [&](std::size_t index, std::size_t) {
    task(index);
    return true;
  });
}

void parallel_ranges(std::size_t thread_count, std::size_t count, std::size_t step,
                     absl::FunctionRef<void(std::size_t, std::size_t)> task) {
  parallel_for(thread_count, ceil_div(count, step),
               [&](std::size_t index) { task(index * step, std::min(count, (index + 1) * step)); });
}

}  // namespace tenon
