#include "cluster/distribute_write.hpp"

#include "connectors/connectors.hpp"
#include "execution/execute.hpp"
#include "execution/spill/materialized_rows.hpp"
#include "vector/binary_serializer.hpp"
#include "vector/builder.hpp"

namespace tenon::cluster {
namespace {

/// Spark keeps the output of one attempt at each task, so the messages name that attempt's files and no other's.
std::vector<CommitMessage> run_write_stage(const Fragment& input, const Exprs& columns, std::string serialized_writer,
                                           StageRunner& stage_runner) {
  ShuffleOutput output = stage_runner.exchange_columns(
      stage_runner.distribute_rows(input, get_column_ids(columns)), columns,
      {.kind = StageOutput::Kind::Table, .serialized_task_writer = std::move(serialized_writer)});
  output.columns = {make_column("commit_message", BinaryType)};
  MaterializingWriter fetched(stage_runner.settings);
  stage_runner.fetch(output, fetched);
  std::vector<CommitMessage> messages;
  for (const SpillableBatch& spillable : fetched.batches) {
    const Batch batch = spillable.load();
    for (std::size_t row = 0; row < batch.row_count; ++row)
      BinaryDeserializer(batch.columns[0].get_string(row))(messages.emplace_back().files);
  }
  return messages;
}

}  // namespace

Fragment distribute_write(const plan::Write& write, absl::FunctionRef<Fragment()> distribute_input,
                          StageRunner& stage_runner) {
  if (const std::unique_ptr<TableWriter> table_writer = write.table->begin_write(write.spec, stage_runner.settings)) {
    std::vector<CommitMessage> messages;
    if (std::optional<std::string> serialized_writer = table_writer->serialize_task_writer()) {
      messages = run_write_stage(distribute_input(), write.columns, *std::move(serialized_writer), stage_runner);
    } else {
      const std::unique_ptr<TaskWriter> task_writer = table_writer->create_task_writer();
      stage_runner.collect(distribute_input(), write.columns, *task_writer);
      messages.push_back(task_writer->get_commit_message());
    }
    table_writer->commit(messages);
  }
  return {.driver_plan = make_scan_plan(make_memory_table({}, {}))};
}

Batch run_write_task(const Query& query, std::string_view serialized_task_writer, std::size_t task_index,
                     const Settings& settings) {
  const std::unique_ptr<TaskWriter> writer = deserialize_task_writer(serialized_task_writer, task_index, settings);
  write_query(query, *writer, settings);
  VectorBuilder message(BinaryType);
  message.append_string(serialize_to_string(writer->get_commit_message().files));
  return {.row_count = 1, .columns = {message.finish()}};
}

}  // namespace tenon::cluster
