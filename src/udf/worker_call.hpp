#pragma once

#include "plan/plan.hpp"
#include "udf/worker_pool.hpp"

namespace tenon {

std::shared_ptr<WorkerHost> make_python_host();

/// The input of a map is sent in batches of up to about this many rows.
inline constexpr std::size_t kRowsPerWorkerMessage = 1 << 16;

/// Evaluates a UDF on batches, in a worker process.
class WorkerCall {
 public:
  WorkerCall(std::shared_ptr<WorkerPool> pool, WorkerFunction function)
      : pool_(std::move(pool)), function_(std::make_shared<const WorkerFunction>(std::move(function))) {}
  /// Recreates a Python UDF from the result of serialize() in another process.
  static WorkerCall deserialize(std::string_view serialized_function);

  Batch operator()(const Batch& rows) const;
  /// For a UDF that returns one value for each row.
  Vector evaluate_scalar(const Batch& rows) const;
  /// For a UDF that takes an iterator of batches.
  PartitionFunction get_partition_function() const;
  /// Returns the plan node of such a UDF, without its `args` and `columns`.
  plan::MapBatches make_map() const;
  /// Returns an empty string if the function can run only on this machine.
  std::string serialize() const;

 private:
  std::shared_ptr<WorkerPool> pool_;
  std::shared_ptr<const WorkerFunction> function_;
};

}  // namespace tenon
