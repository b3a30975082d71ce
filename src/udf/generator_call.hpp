#pragma once

#include "udf/worker_pool.hpp"

namespace tenon {

/// One call of a function that has a GeneratorLayout. It implements a GeneratorFunction: only the arguments go to the
/// worker, and the other columns are gathered here.
class GeneratorCall {
 public:
  GeneratorCall(std::shared_ptr<WorkerPool> pool, const std::shared_ptr<const WorkerFunction>& function)
      : layout_(function->generator.value()), exchange_(std::move(pool), function) {}

  /// Has the contract of WorkerExchange::push.
  bool push(const Batch& rows, bool is_last, BatchConsumer consume);

 private:
  /// Returns, for each of `keys`, whether it differs from the row before it.
  Vector mark_partition_starts(const Batch& keys);
  /// Passes `output` on, with the forwarded columns in place of its row indices.
  bool forward_output(Batch output, BatchConsumer consume) const;

  GeneratorLayout layout_;
  WorkerExchange exchange_;
  /// The forwarded columns of the latest input.
  Batch forwarded_;
  /// One row, or none before the first batch.
  Batch last_keys_;
};

}  // namespace tenon
