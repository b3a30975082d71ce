#pragma once

#include <atomic>
#include <optional>

#include "runtime/task_context.hpp"

// The process's scheduler. A worker is the right to run, not a thread: a thread that blocks returns its worker, and
// another thread takes it. There are as many workers as the largest thread count of any running query, and queries
// divide them evenly.
namespace tenon {

class TaskGroup;

/// One query's claim on the workers. The scheduler's mutex guards `running_count`.
struct WorkerShare {
  std::size_t thread_count = 1;
  std::size_t running_count = 0;
  /// Set while the query occupies more workers than it is entitled to.
  std::atomic<bool> should_yield = false;
};

/// Registers the calling thread as the first worker of a new share, unless it has one. That never waits, so a query
/// starts at once however busy the workers are.
class ScopedWorkerShare {
 public:
  explicit ScopedWorkerShare(std::size_t thread_count);
  ~ScopedWorkerShare();
  ScopedWorkerShare(const ScopedWorkerShare&) = delete;
  ScopedWorkerShare& operator=(const ScopedWorkerShare&) = delete;

 private:
  WorkerShare share_;
  std::optional<ScopedTaskContext> task_;
};

/// Marks a wait for something other than the CPU. The thread's worker runs other tasks until the scope ends.
class ScopedBlockingRegion {
 public:
  ScopedBlockingRegion();
  ~ScopedBlockingRegion();
  ScopedBlockingRegion(const ScopedBlockingRegion&) = delete;
  ScopedBlockingRegion& operator=(const ScopedBlockingRegion&) = delete;

 private:
  WorkerShare* share_;
  ScopedTaskContext task_;
};

/// Runs `group` on the calling thread, which must have a share, and on any workers that the share is entitled to.
/// Returns when every claimed task has ended.
void run_task_group(TaskGroup& group);

/// A preemption point within a long task. Pauses the thread while its query occupies another query's workers.
void yield_worker();

}  // namespace tenon
