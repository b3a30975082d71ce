#include "udf/worker_call.hpp"

#include "common/errors.hpp"
#include "common/installation.hpp"
#include "plan/generator_function.hpp"
#include "udf/generator_call.hpp"
#include "vector/binary_serializer.hpp"
#include "vector/gather.hpp"

namespace tenon {

// These are found by argument-dependent lookup, so they cannot be in an unnamed namespace.
template <class Archive>
void serialize(Archive& archive, GeneratorLayout& layout) {
  archive(layout.argument_count, layout.key_count, layout.fanout);
}

template <class Archive>
void serialize(Archive& archive, WorkerFunction& function) {
  archive(function.id, function.description, function.code, function.output, function.time_zone, function.is_python,
          function.idle_timeout_seconds, function.generator);
}

std::shared_ptr<WorkerHost> make_python_host() {
  const char* python = std::getenv("PYSPARK_PYTHON");
  return std::make_shared<WorkerHost>(
      std::vector<std::string>{python && *python ? python : "python3", get_share_directory() / "python/tenon/worker"},
      "Set the server's PYSPARK_PYTHON to a Python that has PySpark, pandas and PyArrow, in the client's version.");
}

WorkerCall WorkerCall::deserialize(std::string_view serialized_function) {
  static const auto kPool = std::make_shared<WorkerPool>(make_python_host(), kPythonErrorCondition);
  WorkerFunction function;
  BinaryDeserializer{serialized_function}(function);
  return {kPool, std::move(function)};
}

std::string WorkerCall::serialize() const {
  return function_->is_python && !function_->uses_artifacts ? serialize_to_string(*function_) : "";
}

Batch WorkerCall::operator()(const Batch& rows) const {
  std::vector<Batch> batches;
  WorkerExchange(pool_, function_).push(rows, true, [&](Batch batch) {
    batches.push_back(std::move(batch));
    return true;
  });
  Batch result{count_rows(batches)};
  for (const StructField& field : function_->output.fields)
    result.columns.push_back(concat_column(field.dataType, batches, result.columns.size()));
  return result;
}

PartitionFunction WorkerCall::get_partition_function() const {
  if (function_->generator) {
    const auto start_call = [pool = pool_, function = function_]() -> PartitionCall {
      return std::bind_front(&GeneratorCall::push, std::make_shared<GeneratorCall>(pool, function));
    };
    return GeneratorFunction{start_call, function_->generator->fanout};
  }
  return [pool = pool_, function = function_]() -> PartitionCall {
    return std::bind_front(&WorkerExchange::push, std::make_shared<WorkerExchange>(pool, function));
  };
}

plan::MapBatches WorkerCall::make_map() const {
  return {.args = {},
          .columns = {},
          .function = *this,
          .min_batch_row_count = kRowsPerWorkerMessage,
          .serialized_function = serialize(),
          .partition_function = get_partition_function()};
}

Vector WorkerCall::evaluate_scalar(const Batch& rows) const {
  const Batch results = (*this)(rows);
  if (results.row_count != rows.row_count)
    throw_error("WORKER_FAILED", "A user-defined function gave {} results for {} rows.", results.row_count,
                rows.row_count);
  return results.columns[0];
}

}  // namespace tenon
