#include <algorithm>

#include "common/errors.hpp"
#include "execution/pipeline.hpp"
#include "runtime/memory_reservation.hpp"
#include "runtime/operator_metrics.hpp"
#include "runtime/parallel.hpp"
#include "runtime/query_context.hpp"
#include "runtime/task_scheduler.hpp"

namespace tenon {
namespace {

/// Pushes one morsel through its pipeline into the sink.
struct MorselTask {
  /// Returns whether the sink needs more input.
  bool run() const {
    ScopedTaskContext task;
    task->worker_index = worker;
    bool needs_more_input = true;
    try {
      const ScopedOperatorTimer timer(pipeline.metrics);
      pipeline.source.read(source_morsel, [&](Batch batch) {
        needs_more_input = push(std::move(batch), 0);
        return needs_more_input;
      });
      needs_more_input = needs_more_input && flush();
    } catch (...) {
      sink.end_morsel(sink_morsel, worker, false);
      throw;
    }
    sink.end_morsel(sink_morsel, worker, true);
    return needs_more_input;
  }

  bool push(Batch batch, std::size_t operator_index) const {
    if (batch.row_count == 0) return true;
    check_cancelled();
    yield_worker();
    if (operator_index < pipeline.transforms.size()) return apply_transform(std::move(batch), operator_index);
    const ScopedOperatorTimer timer(sink_metrics);
    return sink.consume(std::move(batch), sink_morsel, worker);
  }

  bool flush() const {
    for (std::size_t index = 0; index < pipeline.transforms.size(); ++index) {
      if (pipeline.transforms[index].requires_flush && !apply_transform({}, index)) return false;
    }
    return true;
  }

  bool apply_transform(Batch batch, std::size_t operator_index) const {
    check_stack_depth();
    const PipelineOperator& transform = pipeline.transforms[operator_index];
    const ScopedOperatorTimer timer(transform.metrics);
    ScopedTaskContext task;
    task->morsel_index = transform.first_morsel + first_partition + source_morsel;
    return (*transform.push)(std::move(batch), worker,
                             [&](Batch result) { return push(std::move(result), operator_index + 1); });
  }

  const Pipeline& pipeline;
  Sink& sink;
  /// The morsel's index in its pipeline.
  std::size_t source_morsel;
  /// The morsel's index in the PipelineList.
  std::size_t sink_morsel;
  std::size_t first_partition;
  std::size_t worker;
  OperatorMetrics* sink_metrics = get_task_context().metrics;
};

/// Returns how many of the pipelines' tasks fit in the available memory, from 1 to `thread_count`.
std::size_t count_admitted_tasks(std::span<const Pipeline> pipelines, std::size_t thread_count,
                                 const Settings& settings) {
  std::size_t task_bytes = 1;
  for (const Pipeline& pipeline : pipelines) task_bytes = std::max(task_bytes, pipeline.source.task_bytes);
  return std::clamp<std::size_t>(get_available_bytes(settings) / task_bytes, 1, thread_count);
}

/// Runs `pipelines` as one task group. Returns whether the sink needs more input.
bool run_overlapping(std::span<const Pipeline> pipelines, std::size_t first_morsel, Sink& sink,
                     std::size_t thread_count, const Settings& settings) {
  std::vector<std::size_t> starts{0};
  for (const Pipeline& pipeline : pipelines) starts.push_back(starts.back() + pipeline.source.morsel_count);
  QueryContext* query = get_task_context().query;
  if (query) query->task_count += static_cast<std::int64_t>(starts.back());
  const auto run_task = [&](std::size_t index, std::size_t worker) {
    const auto pipeline_index = static_cast<std::size_t>(std::ranges::upper_bound(starts, index) - starts.begin() - 1);
    const Pipeline& pipeline = pipelines[pipeline_index];
    const MorselTask task{.pipeline = pipeline,
                          .sink = sink,
                          .source_morsel = index - starts[pipeline_index],
                          .sink_morsel = first_morsel + index,
                          .first_partition = pipeline.first_partition.value_or(settings.first_morsel_index),
                          .worker = worker};
    const bool needs_more_input = task.run();
    if (query) ++query->finished_task_count;
    return needs_more_input;
  };
  return parallel_while(count_admitted_tasks(pipelines, thread_count, settings), starts.back(), run_task);
}

}  // namespace

void run_pipelines(const PipelineList& pipelines, Sink& sink, const Settings& settings) {
  constexpr std::size_t kManyMorsels = 64;
  const bool is_small = estimate_row_count(pipelines) <= static_cast<double>(2 * settings.batch_rows) &&
                        count_morsels(pipelines) < kManyMorsels;
  const std::size_t thread_count = is_small ? 1 : settings.thread_count;
  std::size_t first_morsel = 0;
  for (auto begin = pipelines.begin(); begin != pipelines.end();) {
    const auto end = std::ranges::find_if(begin + 1, pipelines.end(), &Pipeline::depends_on_previous);
    if (!run_overlapping({begin, end}, first_morsel, sink, thread_count, settings)) return;
    for (; begin != end; ++begin) first_morsel += begin->source.morsel_count;
  }
}

}  // namespace tenon
