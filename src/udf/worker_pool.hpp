#pragma once

#include <memory>
#include <set>
#include "catalog/table_provider.hpp"
#include "udf/worker_host.hpp"

namespace tenon {

inline constexpr const char* kPythonErrorCondition = "PYTHON_EXCEPTION";

/// The input columns of a GeneratorFunction: its arguments, its partition keys, and then those that it forwards.
struct GeneratorLayout {
  std::size_t argument_count = 0;
  /// The worker gets one column in their place, which marks the first row of each partition.
  std::size_t key_count = 0;
  double fanout = 1;
};

/// Returns an id that is unique in this process.
std::uint64_t make_function_id();

/// A UDF as it is sent to a worker. docs/architecture.md describes the protocol.
struct WorkerFunction {
  std::uint64_t id = make_function_id();
  /// The calling convention, in a language-specific format.
  std::string description;
  std::string code;
  StructType output;
  std::string time_zone;
  bool is_python = false;
  /// It may read files that exist only on this machine.
  bool uses_artifacts = false;
  /// A worker that sends nothing for this long is killed. 0 for no limit.
  std::int64_t idle_timeout_seconds = 0;
  std::optional<GeneratorLayout> generator{};
};

/// Returns `function` with `layout`, and with a last output column for each row's index in the latest input.
WorkerFunction make_generator(WorkerFunction function, const GeneratorLayout& layout);

/// One session's workers in one language. Each is used by one thread at a time, and reused by later queries.
class WorkerPool {
 public:
  /// `error_condition` is the condition of an exception that a UDF raises.
  WorkerPool(std::shared_ptr<WorkerHost> host, std::string error_condition)
      : host_(std::move(host)), error_condition_(std::move(error_condition)) {}

 private:
  friend class WorkerExchange;

  struct Worker {
    FileDescriptor socket;
    /// Zero for a worker that is a thread of its host.
    pid_t process_id = 0;
    std::set<std::uint64_t> loaded_function_ids{};
  };

  Worker acquire_worker();
  void release_worker(Worker worker);
  void send(const Worker& worker, std::string_view message) const;
  PaddedBytes receive(const Worker& worker) const;
  [[noreturn]] void throw_worker_died(const Worker& worker) const;

  std::shared_ptr<WorkerHost> host_;
  std::string error_condition_;
  std::mutex mutex_;
  std::vector<Worker> idle_workers_;
};

/// One call of a function in a worker of the pool. Destroying an unfinished call terminates its worker.
class WorkerExchange {
 public:
  WorkerExchange(std::shared_ptr<WorkerPool> pool, std::shared_ptr<const WorkerFunction> function)
      : pool_(std::move(pool)), function_(std::move(function)) {}

  /// Has the contract of PartitionCall, except that an output batch may be empty. Only a function over an iterator
  /// accepts more than one input batch.
  bool push(const Batch& rows, bool is_last, BatchConsumer consume);

 private:
  void start_call(const Batch& rows);
  void send_context(const Batch& rows);
  void send_rows(const Batch& rows);
  /// Waits for the worker's next message, up to the function's idle timeout.
  std::string receive_status();
  /// Returns when the function has ended or requests more input.
  bool receive_output(BatchConsumer consume);

  std::shared_ptr<WorkerPool> pool_;
  std::shared_ptr<const WorkerFunction> function_;
  std::optional<WorkerPool::Worker> worker_;
  bool has_ended_ = false;
};

}  // namespace tenon
