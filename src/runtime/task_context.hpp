#pragma once

#include <cstddef>

namespace tenon {

class OperatorMetrics;
class QueryContext;
class ScopedAllocationLimit;
class ScopedMmapAllocator;
class ScopedSeedSequence;
class TraceStrand;
struct WorkerShare;

/// Identifies the work that a thread is running, for code that takes no context parameter: allocation, and kernels.
/// A task starts with the query, metrics and share of the thread that posted it.
struct TaskContext {
  /// Null outside a query.
  QueryContext* query = nullptr;
  /// The operator that is charged for time and memory. Null unless the query is profiled.
  OperatorMetrics* metrics = nullptr;
  /// The share whose worker this thread occupies. Null outside the scheduler, and in a ScopedBlockingRegion.
  WorkerShare* share = nullptr;
  /// Null unless the query is traced.
  TraceStrand* strand = nullptr;
  bool is_cancellable = true;

  std::size_t worker_index = 0;
  /// Serves as Spark's partition id.
  std::size_t morsel_index = 0;
  /// The URI and size of the file that the current batch was read from. Null outside a file scan.
  const char* input_file = nullptr;
  std::size_t input_file_size = 0;
  ScopedAllocationLimit* allocation_limit = nullptr;
  ScopedMmapAllocator* mmap_allocator = nullptr;
  ScopedSeedSequence* seed_sequence = nullptr;
};

const TaskContext& get_task_context();

/// Makes a modifiable context the thread's current one until the scope ends.
class ScopedTaskContext {
 public:
  explicit ScopedTaskContext(const TaskContext& context = get_task_context());
  ~ScopedTaskContext();
  ScopedTaskContext(const ScopedTaskContext&) = delete;
  ScopedTaskContext& operator=(const ScopedTaskContext&) = delete;

  TaskContext* operator->() { return &context_; }

 private:
  TaskContext context_;
  const TaskContext* outer_;
};

bool is_cancelled();
/// Throws OPERATION_CANCELED if the current query has been cancelled.
void check_cancelled();

}  // namespace tenon
