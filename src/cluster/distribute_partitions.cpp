#include "cluster/fragments.hpp"
#include "execution/spill/materialized_rows.hpp"
#include "functions/functions.hpp"
#include "runtime/parallel.hpp"

namespace tenon::cluster {

Fragment distribute_split(const plan::SplitPartitions& split, const Fragment& input,
                          const ColumnSet& referenced_columns, StageRunner& stage_runner) {
  if (!split.partition_id) return stage_runner.gather(input, referenced_columns).with_parent(split);

  // Each shuffle partition has `step` consecutive partition ids.
  constexpr std::size_t kMaxShufflePartitionCount = 8000;
  const std::size_t step = ceil_div(split.end_partition, kMaxShufflePartitionCount);
  const std::size_t shuffle_partition_count = ceil_div(split.end_partition, step);
  const TypedBuffer<std::int32_t> upper_bounds(shuffle_partition_count);
  for (std::size_t i = 0; i < upper_bounds.size(); ++i) upper_bounds[i] = static_cast<std::int32_t>((i + 1) * step - 1);
  const ShuffleOutput shuffled = stage_runner.exchange(input, referenced_columns,
                                                       {.kind = StageOutput::Kind::Ranged,
                                                        .partition_count = shuffle_partition_count,
                                                        .keys = {{split.partition_id}},
                                                        .bounds = {Vector::make_flat(IntegerType, upper_bounds)}});

  const PlanPtr scan = stage_runner.make_shuffle_scan(shuffled, "partitions");
  Fragment result{.row_count = shuffled.row_count};
  for (const auto& [first, end] : stage_runner.coalesce_partitions(shuffled.shuffle.sizes)) {
    plan::SplitPartitions task_split = split;
    task_split.first_partition = first * step;
    task_split.end_partition = std::min(end * step, split.end_partition);
    result.task_sets.push_back({make_plan(std::move(task_split), {scan}),
                                {{StageRunner::make_task_input(scan, shuffled.shuffle.make_read(first, end))}}});
  }
  return result;
}

Fragment distribute_row_numbering(const plan::NumberRows& number_rows, const Fragment& input,
                                  const ColumnSet& referenced_columns, StageRunner& stage_runner) {
  // The rows are shuffled first, so that the counting stage and the numbering stage read the same ones.
  const ShuffleOutput shuffled = stage_runner.exchange(input, referenced_columns, {});
  const std::size_t task_count = std::min(shuffled.shuffle.task_count, stage_runner.choose_partition_count(0));
  const PlanPtr scan = stage_runner.make_shuffle_scan(shuffled, "tasks");
  TaskSet readers{scan, {}};
  for (std::size_t task = 0; task < task_count; ++task) {
    ShuffleRead read = shuffled.shuffle.make_read(0, 1);
    read.first_task = task * shuffled.shuffle.task_count / task_count;
    read.end_task = (task + 1) * shuffled.shuffle.task_count / task_count;
    readers.tasks.push_back({StageRunner::make_task_input(scan, read)});
  }

  const plan::Aggregation count{make_column("row_count", LongType, false),
                                bind_aggregate("count", {make_int_literal(1)}, stage_runner.settings)};
  MaterializingWriter counts(stage_runner.settings);
  stage_runner.collect(Fragment{{readers}}.with_parent(plan::Aggregate{{}, {count}}), {count.column}, counts);
  std::vector<std::int64_t> first_indices{0};
  for (const SpillableBatch& stored : counts.batches) {
    const Batch batch = stored.load();
    for (std::size_t row = 0; row < batch.row_count; ++row)
      first_indices.push_back(first_indices.back() + batch.columns[0].at<std::int64_t>(row));
  }
  // EXPLAIN runs no stage, and has no counts.
  first_indices.resize(task_count);

  Fragment result{.row_count = shuffled.row_count};
  for (std::size_t task = 0; task < task_count; ++task)
    result.task_sets.push_back(
        {make_plan(plan::NumberRows{number_rows.column, first_indices[task]}, {scan}), {readers.tasks[task]}});
  return result;
}

}  // namespace tenon::cluster
