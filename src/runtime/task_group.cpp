#include "runtime/task_group.hpp"

#include "runtime/operator_metrics.hpp"

namespace tenon {

TaskGroup::TaskGroup(std::size_t max_concurrency, std::size_t task_count, Task task)
    : max_concurrency_(max_concurrency), task_count_(task_count), task_(task) {}

void TaskGroup::run_tasks(std::size_t worker, absl::FunctionRef<bool()> should_leave) {
  // The posting thread keeps the rest of its context, which is not thread-safe.
  ScopedTaskContext task;
  task->query = posting_context_.query;
  task->share = posting_context_.share;
  task->is_cancellable = posting_context_.is_cancellable;
  const ScopedOperatorTimer timer(posting_context_.metrics);
  do {
    const std::size_t index = next_index_.fetch_add(1, std::memory_order_relaxed);
    if (index >= task_count_) return;
    run_task(index, worker);
  } while (!should_leave());
}

void TaskGroup::run_task(std::size_t index, std::size_t worker) {
  std::optional<TraceStrand> strand;
  if (trace_) strand.emplace(trace_, std::vector{fork_node_}, max_concurrency_);
  try {
    if (!task_(index, worker)) {
      next_index_ = task_count_;
      const std::scoped_lock lock(mutex_);
      is_stopped_ = true;
    }
    // Not before the task: a claimed task always starts, since later tasks may wait for it.
    check_cancelled();
  } catch (...) {
    next_index_ = task_count_;
    const std::scoped_lock lock(mutex_);
    if (!error_ || index < error_index_) {
      error_ = std::current_exception();
      error_index_ = index;
    }
  }
  if (!trace_) return;
  const TraceNodeId node = TraceStrand::split_node();
  const std::scoped_lock lock(mutex_);
  last_nodes_.push_back(node);
}

bool TaskGroup::finish() {
  TraceStrand::split_node(last_nodes_);
  if (error_) std::rethrow_exception(error_);
  return !is_stopped_;
}

}  // namespace tenon
