#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

#include "runtime/task_context.hpp"
#include "runtime/task_trace.hpp"

namespace tenon {

/// The tasks of one parallel_while call. Workers claim them in index order, with one atomic increment each.
class TaskGroup {
 public:
  using Task = absl::FunctionRef<bool(std::size_t index, std::size_t worker)>;

  /// The tasks inherit the calling thread's query.
  TaskGroup(std::size_t max_concurrency, std::size_t task_count, Task task);

  /// Runs tasks as `worker` until none is left, or `should_leave` returns true between two of them.
  void run_tasks(std::size_t worker, absl::FunctionRef<bool()> should_leave);
  bool has_unclaimed_tasks() const { return next_index_.load(std::memory_order_relaxed) < task_count_; }
  std::size_t get_max_concurrency() const { return max_concurrency_; }

  /// Called after every task has ended. Rethrows the exception of the lowest index, or returns whether every task
  /// returned true.
  bool finish();

 private:
  void run_task(std::size_t index, std::size_t worker);

  std::size_t max_concurrency_;
  std::size_t task_count_;
  Task task_;
  TaskContext posting_context_ = get_task_context();
  TaskTrace* trace_ = TraceStrand::get_current_trace();
  TraceNodeId fork_node_ = TraceStrand::split_node();

  alignas(64) std::atomic<std::size_t> next_index_ = 0;

  alignas(64) std::mutex mutex_;
  bool is_stopped_ = false;
  std::exception_ptr error_;
  std::size_t error_index_ = 0;
  std::vector<TraceNodeId> last_nodes_;
};

}  // namespace tenon
