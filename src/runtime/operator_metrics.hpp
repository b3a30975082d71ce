#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <vector>

#include "runtime/memory_pool.hpp"
#include "runtime/task_context.hpp"

namespace tenon {

struct OperatorTotals {
  std::size_t row_count = 0;
  /// Summed over the threads, without the time in other operators.
  std::chrono::nanoseconds time{};
  std::size_t peak_bytes = 0;
  std::size_t spilled_bytes = 0;
};

/// The resource usage of one operator of one query. Thread-safe.
class OperatorMetrics {
 public:
  /// Its memory pool is a child of the current query's.
  OperatorMetrics();

  void add_rows(std::size_t row_count);
  void add_time(std::chrono::nanoseconds time);
  void add_spilled_bytes(std::size_t byte_count);
  OperatorTotals get_totals() const;
  const MemoryPool& get_memory_pool() const { return memory_pool_; }

 private:
  struct alignas(64) Shard {
    std::atomic<std::size_t> row_count = 0;
    std::atomic<std::int64_t> nanoseconds = 0;
    std::atomic<std::size_t> spilled_bytes = 0;
  };

  MemoryPool memory_pool_;
  std::vector<Shard> shards_;
};

/// Charges the thread's time and allocations to `metrics`, which may be null, until the scope ends. The enclosing
/// timer is not charged for that time.
class ScopedOperatorTimer {
 public:
  explicit ScopedOperatorTimer(OperatorMetrics* metrics);
  ~ScopedOperatorTimer();
  ScopedOperatorTimer(const ScopedOperatorTimer&) = delete;
  ScopedOperatorTimer& operator=(const ScopedOperatorTimer&) = delete;

 private:
  OperatorMetrics* metrics_;
  OperatorMetrics* outer_metrics_;
  std::optional<ScopedTaskContext> task_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace tenon
