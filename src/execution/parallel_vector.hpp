#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>

#include "common/settings.hpp"
#include "vector/vector.hpp"

// Parallel loops and copies over an operator's whole input.
namespace tenon {

/// Returns a task size that gives each thread several tasks, but none so small that scheduling it dominates.
std::size_t get_rows_per_task(std::size_t row_count, const Settings& settings);
/// Runs `task(begin, end)` in parallel for consecutive subranges of [0, row_count).
void parallel_row_ranges(std::size_t row_count, const Settings& settings,
                         absl::FunctionRef<void(std::size_t, std::size_t)> task);

/// Groups consecutive batches, or vectors, into tasks of about get_rows_per_task rows.
class BatchTasks {
 public:
  struct Task {
    std::size_t index;
    std::size_t worker_index;
    /// The task's batches are [begin, end).
    std::size_t begin;
    std::size_t end;
  };

  BatchTasks(std::span<const Batch> batches, const Settings& settings);
  BatchTasks(std::span<const Vector> vectors, const Settings& settings);

  std::size_t size() const { return first_batches_.size() - 1; }
  /// Returns an upper bound of the tasks that run at once. Every Task::worker_index is below it.
  std::size_t get_worker_count() const { return std::clamp<std::size_t>(size(), 1, thread_count_); }
  /// Returns the number of rows before `batch_index`, which may be the batch count.
  std::size_t get_first_row(std::size_t batch_index) const { return first_rows_[batch_index]; }
  std::size_t get_row_count() const { return first_rows_.back(); }

  void for_each_task(absl::FunctionRef<void(const Task&)> visit) const;
  /// Calls `visit(batch_index)` in parallel.
  void for_each_batch(absl::FunctionRef<void(std::size_t)> visit) const;

 private:
  void assign_batches(const Settings& settings);

  std::size_t thread_count_;
  std::vector<std::size_t> first_rows_{0};
  std::vector<std::size_t> first_batches_{0};
};

/// Returns `size` copies of `value`. All threads share the page faults of a large buffer.
template <class T>
TypedBuffer<T> make_filled_buffer(std::size_t size, T value, const Settings& settings) {
  // Filling a cache line costs about as much as other work does for a row.
  constexpr std::size_t kValuesPerLine = std::max<std::size_t>(64 / sizeof(T), 1);
  TypedBuffer<T> values(size);
  parallel_row_ranges(size / kValuesPerLine + 1, settings, [&](std::size_t begin, std::size_t end) {
    std::fill(values.data() + begin * kValuesPerLine, values.data() + std::min(size, end * kValuesPerLine), value);
  });
  return values;
}

/// Like make_row_sequence.
SelectionVector make_row_sequence_in_parallel(std::size_t size, const Settings& settings);
/// Like concat. Releases each of `vectors` once it has been copied.
Vector concatenate_in_parallel(const DataType& type, std::vector<Vector> vectors, const Settings& settings);

}  // namespace tenon
