#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <thread>

#include "cluster/cluster.hpp"
#include "cluster/distribute_write.hpp"
#include "cluster/driver_directory.hpp"
#include "cluster/shuffle_blocks.hpp"
#include "common/errors.hpp"
#include "connectors/connectors.hpp"
#include "execution/execute.hpp"
#include "optimizer/rules.hpp"
#include "runtime/allocator.hpp"
#include "udf/message_io.hpp"
#include "vector/binary_serializer.hpp"

// The executor's side. docs/architecture.md describes the frames.
namespace tenon::cluster {
namespace {

constexpr int kPipeBytes = 1 << 20;
constexpr int kIdlePollMilliseconds = 1000;
/// Each task's morsel indices start at a separate multiple of this, so that tasks generate distinct random numbers and
/// row ids.
constexpr std::size_t kMorselsPerTask = 1 << 12;

std::string receive_executor_message() {
  std::optional<std::string> message = receive_message(STDIN_FILENO);
  if (!message) std::_Exit(0);
  return *std::move(message);
}

class TaskRunner {
 public:
  TaskRunner(const Stage& stage, Task task, std::size_t task_index, std::size_t concurrent_task_count, int reply_fd)
      : stage_(stage), task_(std::move(task)), task_index_(task_index), settings_(stage.settings), reply_fd_(reply_fd) {
    if (const char* local_directory = std::getenv("TENON_LOCAL_DIR")) settings_.set("spark.local.dir", local_directory);
    settings_.thread_count = 1;
    settings_.memory_limit /= concurrent_task_count;
    settings_.first_morsel_index = task_index * kMorselsPerTask;
  }

  /// `read_next_block` returns the blocks of each shuffle read in turn, and an empty block at the end of each read.
  void run(absl::FunctionRef<std::string()> read_next_block) {
    const PlanPtr& plan = stage_.plans.at(task_.plan_index);
    absl::flat_hash_map<std::size_t, const InputTable*> placeholders;
    transform_up(plan, [&](const PlanPtr& node) {
      if (const auto* scan = node->as<plan::Scan>()) {
        const auto& input = dynamic_cast<const InputTable&>(*scan->table);
        placeholders[input.slot] = &input;
      }
      return node;
    });
    absl::flat_hash_map<std::size_t, TableProviderPtr> tables;
    for (const TaskInput& input : task_.inputs)
      tables[input.slot] = open_input(input, placeholders.at(input.slot)->schema(), read_next_block);
    const PlanPtr bound = transform_up(plan, [&](const PlanPtr& node) {
      const auto* scan = node->as<plan::Scan>();
      if (!scan) return node;
      const auto& placeholder = dynamic_cast<const InputTable&>(*scan->table);
      TableProviderPtr& table = tables[placeholder.slot];
      if (!table) table = open_input({.blocks = placeholder.blocks}, placeholder.schema(), read_next_block);
      return make_plan(plan::Scan{table, scan->columns});
    });
    write_output(bound);
  }

 private:
  TableProviderPtr open_input(const TaskInput& input, const StructType& schema,
                              absl::FunctionRef<std::string()> read_next_block) const {
    if (!input.serialized_split.empty()) return deserialize_split(input.serialized_split, settings_);
    const auto table = std::make_shared<ShuffleReadTable>(schema, settings_);
    for (const std::string& block : input.blocks) table->add_block(block);
    for (std::string block; input.read && !(block = read_next_block()).empty();) table->add_block(block);
    return table;
  }

  void write_output(const PlanPtr& plan) const {
    const StageOutput& output = stage_.output;
    Query query{.columns = stage_.columns, .is_optimized = true};
    std::vector<plan::Assignment> keys;
    for (const SortKey& key : output.keys)
      query.columns.push_back(key.value->is_column()
                                  ? key.value
                                  : keys.emplace_back(make_column("key", key.value->type), key.value).column);
    OptimizerContext context(settings_);
    query.plan = bind_query_constants(make_project_plan(plan, std::move(keys)), context);

    const auto emit = [&](std::size_t partition, const std::string& block) {
      if (!send_message(reply_fd_, block) || !send_message(reply_fd_, serialize_to_string(partition))) std::_Exit(0);
    };
    if (output.kind == StageOutput::Kind::Table) {
      const Batch commit_message = run_write_task(query, output.serialized_task_writer, task_index_, settings_);
      return emit(0, encode_shuffle_block(commit_message, task_index_));
    }
    tenon::write_query(query, *create_shuffle_writer(output, task_index_, settings_, emit), settings_);
  }

  const Stage& stage_;
  Task task_;
  std::size_t task_index_;
  Settings settings_;
  int reply_fd_;
};

}  // namespace

void serve_tasks() {
  // A UDF's output must not corrupt the protocol stream, and its process must not load Tenon's libraries.
  const int reply_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  unsetenv("LD_LIBRARY_PATH");
  for (const int pipe : {STDIN_FILENO, reply_fd}) fcntl(pipe, F_SETPIPE_SZ, kPipeBytes);
  use_executor_id_range();
  std::thread([] {
    for (pollfd executor{STDIN_FILENO, 0}; poll(&executor, 1, kIdlePollMilliseconds) <= 0;) release_idle_memory();
    std::_Exit(0);
  }).detach();

  std::optional<Stage> stage;
  while (true) {
    const std::string new_stage = receive_executor_message();
    const Task task = decode_task(receive_executor_message());
    std::size_t task_index = 0;
    std::size_t concurrent_task_count = 0;
    BinaryDeserializer{receive_executor_message()}(task_index, concurrent_task_count);

    auto remaining_read_count =
        std::ranges::count_if(task.inputs, [](const TaskInput& input) { return input.read.has_value(); });
    const auto read_next_block = [&] {
      std::string block = receive_executor_message();
      remaining_read_count -= block.empty();
      return block;
    };
    std::string error;
    std::string accumulator_updates;
    try {
      if (!new_stage.empty()) {
        stage.reset();
        stage = decode_stage(new_stage);
        if (!stage->shared_files.empty()) DriverDirectory::get_replica().unpack(stage->shared_files);
      }
      TaskRunner(stage.value(), task, task_index, concurrent_task_count, reply_fd).run(read_next_block);
      if (!stage->shared_files.empty()) accumulator_updates = DriverDirectory::get_replica().take_accumulator_updates();
    } catch (const Error& failure) {
      error = failure.condition() + " " + failure.message();
    } catch (const std::exception& failure) {
      error = std::string("INTERNAL_ERROR ") + failure.what();
    }
    while (remaining_read_count > 0) read_next_block();
    send_message(reply_fd, "");
    send_message(reply_fd, error);
    send_message(reply_fd, accumulator_updates);
  }
}

}  // namespace tenon::cluster
