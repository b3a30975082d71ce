#include "udf/python_data_source.hpp"

#include <fmt/format.h>

#include <numeric>

#include "common/strings.hpp"
#include "formats/parquet/spark_schema.hpp"
#include "plan/user_source.hpp"
#include "runtime/task_context.hpp"
#include "vector/gather.hpp"

// The runners are in python/tenon/worker/data_sources.py.
namespace tenon {
namespace {

/// A source reports no size. It is assumed to be large, so that a join does not build its table from it.
constexpr double kEstimatedPartitionRowCount = 1e6;

/// Runs one planning step of the source `name`.
Batch run_step(const std::string& name, const PythonCode& code, std::string_view kind, JsonMembers parameters,
               std::string_view output_ddl, const Settings& settings, const Batch& rows = {1}) {
  parameters["name"] = to_json_string(name);
  return code.run_function(code.make_function(kind, parameters, StructType::fromDDL(output_ddl), settings), rows,
                           "PYTHON_DATA_SOURCE_ERROR",
                           fmt::format("The Python data source {} failed", quote_identifier(name)));
}

std::string format_options(const Options& options) {
  JsonMembers members;
  for (const auto& [name, value] : options.values()) members[name] = to_json_string(value);
  return to_json_object(members);
}

std::string format_schema(const StructType& schema) { return to_spark_schema_json(DataType::structOf(schema.fields)); }

/// Returns the elements of the array in the first row of `list`.
Vector get_elements(const Vector& list) {
  const IndexRange range = list.get_child_range(0);
  return list.child(0).slice(range.offset, range.size);
}

/// Returns a plan in which each of `partitions` is the only row of its partition, and the column that has it.
std::pair<PlanPtr, ExprPtr> make_partition_plan(const Vector& partitions) {
  const TypedBuffer<std::int32_t> ids(partitions.size);
  std::ranges::iota(ids, 0);
  const PlanPtr scan =
      make_scan_plan(make_memory_table(StructType().add("id", IntegerType, false).add("partition", BinaryType),
                                       {{partitions.size, {Vector::make_flat(IntegerType, ids), partitions}}}));
  const Exprs& columns = scan->as<plan::Scan>()->columns;
  return {make_plan(plan::Repartition{RepartitionKind::Assigned, partitions.size, {{columns[0]}}}, {scan}), columns[1]};
}

class PythonSourceTable final : public UserSource {
 public:
  /// `code` is the instance of the source.
  PythonSourceTable(std::string name, PythonCode code, StructType schema)
      : name_(std::move(name)), code_(std::move(code)), schema_(std::move(schema)) {}

  const StructType& schema() const override { return schema_; }
  std::string describe() const override { return "Python data source " + name_; }
  double estimate_row_count() const override { return kEstimatedPartitionRowCount; }

  SourceRead plan_read(const Exprs& columns, const std::vector<SourceFilter>& filters,
                       const Settings& settings) const override {
    const Batch reader = create_reader(filters, settings);
    const auto [partitions, partition_column] = make_partition_plan(get_elements(reader.columns[1]));
    const WorkerFunction function =
        code_.with_pickled(reader.columns[0].get_string(0))
            .make_function("read_partition", {{"name", to_json_string(name_)}, {"schema", format_schema(schema_)}},
                           schema_, settings);
    plan::MapBatches map =
        WorkerCall(code_.pool, make_generator(function, {.argument_count = 1, .fanout = kEstimatedPartitionRowCount}))
            .make_map();
    map.args = {partition_column};
    map.columns = columns;
    const Vector applied = get_elements(reader.columns[2]);
    return {make_plan(std::move(map), {partitions}),
            std::vector<bool>(applied.data<std::uint8_t>(), applied.data<std::uint8_t>() + applied.size)};
  }

 private:
  Batch create_reader(const std::vector<SourceFilter>& filters, const Settings& settings) const {
    std::vector<std::string> descriptions;
    Batch values{1};
    for (const SourceFilter& filter : filters) {
      descriptions.push_back(to_json_object({{"name", to_json_string(filter.name)},
                                             {"column_path", to_json_string_array(filter.column_path)},
                                             {"has_value", to_json_boolean(filter.value.has_value())},
                                             {"is_negated", to_json_boolean(filter.is_negated)}}));
      values.columns.push_back(filter.value ? *filter.value : Vector::make_null(BooleanType, 1));
    }
    return run_step(name_, code_, "create_reader",
                    {{"schema", format_schema(schema_)}, {"filters", to_json_array(descriptions)}},
                    "reader binary, partitions array<binary>, is_filter_applied array<boolean>", settings, values);
  }

  std::string name_;
  PythonCode code_;
  StructType schema_;
};

/// Keeps each task's commit message as soon as it arrives, so that an abort gets those of the finished tasks.
class MessageCollector final : public OrderedWriter {
 public:
  std::size_t get_chunk_row_count() const override { return 1; }
  Commit encode(std::vector<Batch> chunk) override {
    return [this, chunk = std::move(chunk)] {
      for (const Batch& batch : chunk) messages.push_back(batch.columns[0]);
      return true;
    };
  }
  void finish() override {}

  std::vector<Vector> messages;
};

}  // namespace

TableProviderPtr PythonDataSource::open_table(const Options& options, std::optional<StructType> schema,
                                              const Settings& settings) const {
  const Batch source = run_step(name_, code_, "create_source",
                                {{"options", format_options(options)}, {"needs_schema", to_json_boolean(!schema)}},
                                "source binary, schema string", settings);
  if (!schema) {
    const DataType type = DataType::parse(source.columns[1].get_string(0));
    if (type != TypeId::Struct) {
      throw_error("INVALID_SCHEMA.NON_STRUCT_TYPE", "The schema of the data source {} must be a struct, but is \"{}\".",
                  quote_identifier(name_), type.sql());
    }
    schema = StructType(type.fields());
  }
  return std::make_shared<const PythonSourceTable>(name_, code_.with_pickled(source.columns[0].get_string(0)),
                                                   *std::move(schema));
}

void PythonDataSource::write(const Query& query, const Options& options, bool overwrites, const Settings& settings,
                             QueryRunner run_query) const {
  const Batch created = run_step(name_, code_, "create_writer",
                                 {{"options", format_options(options)},
                                  {"schema", format_schema(query.schema)},
                                  {"overwrites", to_json_boolean(overwrites)}},
                                 "writer binary", settings);
  const PythonCode writer = code_.with_pickled(created.columns[0].get_string(0));
  const StructType message_schema = StructType().add("message", BinaryType);
  plan::MapBatches map =
      WorkerCall(code_.pool,
                 writer.make_function("write_partition", {{"names", to_json_string_array(query.schema.fieldNames())}},
                                      message_schema, settings))
          .make_map();
  map.args = query.columns;
  map.columns = {make_column("message", BinaryType)};

  MessageCollector collector;
  const auto finish_write = [&](std::string_view kind) {
    const Vector messages = concat(BinaryType, collector.messages);
    run_step(name_, writer, kind, {}, "unused int", settings, {messages.size, {messages}});
  };
  try {
    run_query({make_plan(map, {query.plan}), map.columns, message_schema}, collector);
    finish_write("commit");
  } catch (...) {
    ScopedTaskContext task;
    task->is_cancellable = false;
    // The task that failed has no message.
    collector.messages.push_back(Vector::make_null(BinaryType, 1));
    finish_write("abort");
    throw;
  }
}

}  // namespace tenon
