#include "catalog/table_writer.hpp"
#include "execution/operator.hpp"
#include "runtime/operator_metrics.hpp"

namespace tenon {
namespace {

void run_write(const Operator& input, const plan::Write& write, const Settings& settings) {
  const std::unique_ptr<TableWriter> table_writer = write.table->begin_write(write.spec, settings);
  if (!table_writer) return;
  const std::unique_ptr<TaskWriter> task_writer = table_writer->create_task_writer();
  write_in_order(open_projected(input, write.columns, settings), *task_writer, settings);
  task_writer->finish();
  const CommitMessage message = task_writer->get_commit_message();
  table_writer->commit({&message, 1});
  if (OperatorMetrics* metrics = get_task_context().metrics) {
    for (const WrittenFile& file : message.files) metrics->add_rows(file.row_count);
  }
}

}  // namespace

OperatorPtr make_write_operator(const PhysicalPlan& plan, const physical::Write& write, const OperatorPtr& input) {
  const auto open = [input, write](const Settings& settings) {
    run_write(*input, write, settings);
    return PipelineList{};
  };
  return make_operator(plan, {input}, open);
}

}  // namespace tenon
