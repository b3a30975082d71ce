#include "udf/worker_pool.hpp"
#include <poll.h>

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>
#include <atomic>
#include <csignal>
#include "common/errors.hpp"
#include "formats/arrow/ipc.hpp"
#include "formats/parquet/spark_schema.hpp"
#include "runtime/query_context.hpp"
#include "udf/message_io.hpp"
#include "vector/text/parse.hpp"

namespace tenon {
namespace {

StructType get_input_schema(const Batch& rows) {
  StructType schema;
  for (const Vector& column : rows.columns) schema.add(fmt::format("_{}", schema.fields.size() + 1), column.type);
  return schema;
}

}  // namespace

std::uint64_t make_function_id() {
  static std::atomic<std::uint64_t> next_id = 0;
  return next_id++;
}

WorkerFunction make_generator(WorkerFunction function, const GeneratorLayout& layout) {
  function.generator = layout;
  function.output.add("row_index", IntegerType, false);
  return function;
}

void WorkerPool::throw_worker_died(const Worker& worker) const {
  std::string advice = "See the server's output for its error message.";
  if (worker.process_id > 0) {
    const std::string report = host_->take_crash_report(worker.process_id);
    advice = !report.empty() ? report
                             : advice +
                                   " Consider setting \"spark.sql.execution.pyspark.udf.faulthandler.enabled\" to "
                                   "true for the better Python traceback.";
  }
  throw_error("WORKER_FAILED", "The worker process that ran a user-defined function died. {}", advice);
}

WorkerPool::Worker WorkerPool::acquire_worker() {
  for (const std::scoped_lock lock(mutex_); !idle_workers_.empty();) {
    Worker worker = std::move(idle_workers_.back());
    idle_workers_.pop_back();
    // The socket of an idle worker is readable only if the worker has exited.
    if (pollfd poll_request{worker.socket.get(), POLLIN}; poll(&poll_request, 1, 0) == 0) return worker;
  }
  Worker worker{host_->connect()};
  worker.process_id = static_cast<pid_t>(parse_integer(receive(worker).bytes).value_or(0));
  return worker;
}

void WorkerPool::send(const Worker& worker, std::string_view message) const {
  if (!send_message(worker.socket.get(), message)) throw_worker_died(worker);
}

PaddedBytes WorkerPool::receive(const Worker& worker) const {
  const absl::Cleanup kill_if_cancelled = [&] {
    if (is_cancelled() && worker.process_id > 0) kill(worker.process_id, SIGKILL);
  };
  std::optional<PaddedBytes> message = receive_tracked_message(worker.socket.get());
  if (!message) throw_worker_died(worker);
  return *std::move(message);
}

void WorkerPool::release_worker(Worker worker) {
  const std::scoped_lock lock(mutex_);
  idle_workers_.push_back(std::move(worker));
}

void WorkerExchange::start_call(const Batch& rows) {
  constexpr std::size_t kMaxKnownFunctionCount = 32;
  WorkerPool::Worker& worker = worker_.emplace(pool_->acquire_worker());
  const bool clears_function_cache = worker.loaded_function_ids.size() > kMaxKnownFunctionCount;
  if (clears_function_cache) worker.loaded_function_ids.clear();
  pool_->send(worker, clears_function_cache ? "forget" : "");
  pool_->send(worker, std::to_string(function_->id));
  if (function_->is_python) send_context(rows);
  if (!worker.loaded_function_ids.insert(function_->id).second) return;
  pool_->send(worker, function_->description);
  pool_->send(worker, function_->code);
  pool_->send(worker, write_ipc(function_->output, {}, function_->time_zone));
}

void WorkerExchange::send_context(const Batch& rows) {
  pool_->send(*worker_, std::to_string(get_task_context().morsel_index));
  pool_->send(*worker_, to_spark_schema_json(DataType::structOf(get_input_schema(rows).fields)));
}

void WorkerExchange::send_rows(const Batch& rows) {
  // The strings of a larger record batch could overflow its 32-bit offsets.
  constexpr std::size_t kMaxRecordBatchBytes = 256 << 20;
  pool_->send(*worker_,
              write_ipc(get_input_schema(rows), split_by_ipc_size(rows, kMaxRecordBatchBytes), function_->time_zone));
}

std::string WorkerExchange::receive_status() {
  const std::chrono::seconds timeout(function_->idle_timeout_seconds);
  if (timeout.count() > 0 && !wait_for_message(worker_->socket.get(), timeout) && !is_cancelled()) {
    kill(worker_->process_id, SIGKILL);
    throw_error("WORKER_FAILED", "Python worker process terminated due to idle timeout (timeout: {} seconds).",
                timeout.count());
  }
  return std::string(pool_->receive(*worker_).bytes);
}

bool WorkerExchange::receive_output(BatchConsumer consume) {
  while (!has_ended_) {
    const std::string status = receive_status();
    if (status == "input") return true;
    if (status == "error") {
      const std::string condition = receive_status();
      throw_error(condition, "{}\n", receive_status());
    }
    if (!status.empty() && status != "output") throw_error(pool_->error_condition_, "{}\n", status);
    const PaddedBytes output = pool_->receive(*worker_);
    has_ended_ = status.empty();
    if (has_ended_) pool_->release_worker(*std::exchange(worker_, std::nullopt));
    if (!std::ranges::all_of(read_ipc(output.bytes, output.buffer.owner(), function_->output).batches, consume))
      return false;
  }
  return true;
}

bool WorkerExchange::push(const Batch& rows, bool is_last, BatchConsumer consume) {
  // The function may return before it has read all of its input.
  if (has_ended_) return true;
  const bool is_first = !worker_;
  if (is_first) start_call(rows);
  if (is_first || rows.row_count > 0) {
    send_rows(rows);
    if (!receive_output(consume)) return false;
  }
  if (!is_last || has_ended_) return true;
  pool_->send(*worker_, "");
  return receive_output(consume);
}

}  // namespace tenon
