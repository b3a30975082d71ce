#pragma once

#include "catalog/scan_request.hpp"
#include "plan/plan.hpp"

// The messages from the driver to the tasks of one stage.
namespace tenon::cluster {

/// A range of partitions from a range of tasks of an earlier stage.
struct ShuffleRead {
  std::size_t shuffle_id;
  std::size_t first_task;
  std::size_t end_task;
  std::size_t first_partition;
  std::size_t end_partition;
};

/// A placeholder for an input of which each task reads one split, or for the broadcast input `blocks`.
class InputTable : public TableProvider {
 public:
  InputTable(std::size_t input_slot, StructType schema, std::string description, double row_count,
             std::vector<std::string> broadcast_blocks = {})
      : slot(input_slot),
        blocks(std::move(broadcast_blocks)),
        schema_(std::move(schema)),
        description_(std::move(description)),
        row_count_(row_count) {}

  const StructType& schema() const override { return schema_; }
  std::string describe() const override { return description_; }
  double estimate_row_count() const override { return row_count_; }
  MorselSource scan(const ScanRequest&) const override { return {}; }

  const std::size_t slot;
  const std::vector<std::string> blocks;

 private:
  StructType schema_;
  std::string description_;
  double row_count_;
};

/// One task's split of an InputTable. At most one of `serialized_split`, `blocks` and `read` is set.
struct TaskInput {
  std::size_t slot = 0;
  std::string serialized_split{};
  std::vector<std::string> blocks{};
  std::optional<ShuffleRead> read{};
};

struct Task {
  /// An index into Stage::plans.
  std::size_t plan_index = 0;
  std::vector<TaskInput> inputs{};
};

/// Where a stage's rows go.
struct StageOutput {
  enum class Kind : std::uint8_t {
    /// By the hash of the keys. With none, all to one partition.
    Hashed,
    /// By where the keys fall among the bounds.
    Ranged,
    /// To the driver, in order. A large output continues in further partitions, so that each can be fetched separately.
    Collected,
    /// To a TaskWriter, and then its commit message to the driver.
    Table,
  };

  Kind kind = Kind::Hashed;
  std::size_t partition_count = 1;
  std::vector<SortKey> keys{};
  /// For each key, whether a NULL prevents a match, so that the row can go to any partition.
  std::vector<std::uint8_t> rejects_null{};
  std::vector<Vector> bounds{};
  std::string serialized_task_writer{};
};

struct Stage {
  Settings settings;
  /// One for each input of a union. Each outputs `columns`.
  std::vector<PlanPtr> plans{};
  Exprs columns{};
  StageOutput output{};
  /// The packed files of the DriverDirectory. Empty if there is none, or if the stage runs no user-defined function.
  std::string shared_files{};
};

// plan_serializer.cpp
/// Whether another process can evaluate the expressions of `node`. A C++ lambda is not serializable.
bool is_serializable(const Plan& node);
std::string encode_stage(const Stage& stage);
Stage decode_stage(std::string_view bytes);
std::string encode_task(const Task& task);
Task decode_task(std::string_view bytes);

}  // namespace tenon::cluster
