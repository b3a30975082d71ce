#include "execution/window/window_evaluator.hpp"

#include <atomic>
#include <ranges>

#include "execution/spill/memory_bounds.hpp"
#include "execution/window/window_functions.hpp"
#include "runtime/memory_reservation.hpp"
#include "runtime/mmap_allocator.hpp"
#include "runtime/parallel.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// The memory for each row of its boundaries, of one ranking call, and of one call with frames.
constexpr std::size_t kBoundaryBytesPerRow = 12;
constexpr std::size_t kRankingBytesPerRow = 8;
constexpr std::size_t kFrameBytesPerRow = 56;
/// A group with fewer chunks is never shared among the workers.
constexpr std::size_t kMinSharedChunkCount = 4;

/// Consecutive chunks that hold complete partitions.
struct PartitionGroup {
  IndexRange chunks;
  std::size_t row_count = 0;
  std::size_t byte_count = 0;
};

std::vector<PartitionGroup> group_chunks(std::span<const SortedWindowInput::Chunk> chunks) {
  std::vector<PartitionGroup> groups;
  for (RowIndex i = 0; i < chunks.size(); ++i) {
    if (chunks[i].starts_partition) groups.push_back({.chunks = {i, 0}});
    ++groups.back().chunks.size;
    groups.back().row_count += chunks[i].row_count;
    groups.back().byte_count += chunks[i].byte_count;
  }
  return groups;
}

class WindowEvaluator {
 public:
  WindowEvaluator(SortedWindowInput input, const Layout& layout, const plan::Window& window, const Settings& settings)
      : input_(std::move(input)), layout_(layout), window_(window), settings_(settings), serial_settings_(settings) {
    serial_settings_.thread_count = 1;
    const Exprs call_exprs = get_used_exprs({plan::Window{.calls = window.calls}, {}, 0});
    argument_layout_ = layout.restrict_to(with_references({}, call_exprs));
    for (const ExprPtr& column : argument_layout_.columns()) argument_columns_.push_back(layout.get_index(column));
    all_columns_.assign_range(std::views::iota(0UZ, layout.size()));
  }

  const std::vector<SortedWindowInput::Chunk>& chunks() const { return input_.chunks; }

  /// Estimates the peak memory of evaluating the calls. With `reads_rows`, it includes two copies of the rows.
  std::size_t estimate_work_bytes(const PartitionGroup& group, bool reads_rows) const {
    std::size_t bytes_per_row = kBoundaryBytesPerRow;
    for (const plan::WindowCall& call : window_.calls)
      bytes_per_row += is_ranking(call) ? kRankingBytesPerRow : kFrameBytesPerRow;
    return group.row_count * bytes_per_row + (reads_rows ? 2 * group.byte_count : 0);
  }

  /// Evaluates and outputs `group` on the calling thread.
  void output_group(const PartitionGroup& group, BatchConsumer consume) const {
    const Batch batch = input_.read(group.chunks, all_columns_);
    output_rows(batch, evaluate_calls(batch, layout_, serial_settings_), 0, consume);
  }

  /// Evaluates `group` on all workers. If its arrays exceed the memory limit, they are file-backed, and one thread goes
  /// through them in order.
  std::vector<WindowColumn> evaluate_shared_group(const PartitionGroup& group) const {
    check_row_count(group.row_count);
    const bool fits = estimate_work_bytes(group, !argument_columns_.empty()) <= get_available_bytes(settings_);
    const ScopedMmapAllocator mmap_scope(settings_, !fits);
    const Settings& settings = fits ? settings_ : serial_settings_;
    return evaluate_calls(read_arguments(group, settings), argument_layout_, settings);
  }

  /// Outputs one chunk of a shared group. `first_row` is its offset in `results`.
  void output_chunk(RowIndex chunk, std::span<const WindowColumn> results, std::size_t first_row,
                    BatchConsumer consume) const {
    output_rows(input_.read({chunk, 1}, all_columns_), results, first_row, consume);
  }

 private:
  /// Returns the columns that the calls use, followed by the boundary columns.
  Batch read_arguments(const PartitionGroup& group, const Settings& settings) const {
    std::vector<std::size_t> first_rows{0};
    for (const auto& chunk : std::span(chunks()).subspan(group.chunks.offset, group.chunks.size))
      first_rows.push_back(first_rows.back() + chunk.row_count);
    // The boundaries are copied at once, since they would keep each loaded chunk alive.
    std::vector<Vector> boundaries;
    while (boundaries.size() < SortedWindowInput::kBoundaryColumnCount)
      boundaries.push_back(Vector::allocate(BooleanType, group.row_count));
    std::vector<Batch> batches(group.chunks.size);
    parallel_for(settings.thread_count, batches.size(), [&](std::size_t i) {
      batches[i] = input_.read({static_cast<RowIndex>(group.chunks.offset + i), 1}, argument_columns_);
      for (std::size_t j = 0; j < boundaries.size(); ++j) {
        std::copy_n(batches[i].columns[argument_columns_.size() + j].data<bool>(), batches[i].row_count,
                    boundaries[j].data<bool>() + first_rows[i]);
      }
      batches[i].columns.resize(argument_columns_.size());
    });
    Batch arguments = concatenate_window_batches(std::move(batches), settings);
    arguments.columns.append_range(boundaries);
    return arguments;
  }

  /// `batch` has the columns of `layout`, followed by the boundary columns.
  std::vector<WindowColumn> evaluate_calls(const Batch& batch, const Layout& layout, const Settings& settings) const {
    const auto find_starts = [&](std::size_t column) {
      return find_set_rows({batch.columns[column].data<std::uint8_t>(), batch.row_count}, settings);
    };
    const WindowRows rows{.batch = batch,
                          .layout = layout,
                          .partition_starts = find_starts(layout.size()),
                          .peer_starts = find_starts(layout.size() + 1),
                          .settings = settings};
    std::vector<WindowColumn> results;
    for (const plan::WindowCall& call : window_.calls)
      results.push_back(evaluate_window_call(call, window_.order, rows));
    return results;
  }

  void output_rows(Batch input, std::span<const WindowColumn> results, std::size_t first_row,
                   BatchConsumer consume) const {
    input.columns.resize(layout_.size());
    consume_in_slices(std::move(input), settings_.batch_rows, [&](Batch slice) {
      for (const WindowColumn& result : results) slice.columns.push_back(result.get_slice(first_row, slice.row_count));
      first_row += slice.row_count;
      return consume_in_bounded_slices(std::move(slice), settings_, consume);
    });
  }

  SortedWindowInput input_;
  Layout layout_;
  plan::Window window_;
  Settings settings_;
  Settings serial_settings_;
  std::vector<std::size_t> all_columns_;
  /// The columns that the calls use, and their indices in `layout_`.
  Layout argument_layout_;
  std::vector<std::size_t> argument_columns_;
};

using WindowEvaluatorPtr = std::shared_ptr<const WindowEvaluator>;

/// Returns a pipeline with one morsel for each of `groups`.
Pipeline make_group_pipeline(const WindowEvaluatorPtr& evaluator, std::vector<PartitionGroup> groups) {
  MorselSource source{.morsel_count = groups.size()};
  for (const PartitionGroup& group : groups) {
    source.estimated_row_count += static_cast<double>(group.row_count);
    source.task_bytes = std::max(source.task_bytes, evaluator->estimate_work_bytes(group, /*reads_rows=*/true));
  }
  source.read = [evaluator, groups = std::move(groups)](std::size_t morsel, BatchConsumer consume) {
    evaluator->output_group(groups[morsel], consume);
  };
  return {std::move(source)};
}

/// Returns a pipeline that evaluates `group` and has no output, and one that then outputs each chunk as a morsel.
PipelineList make_shared_group_pipelines(const WindowEvaluatorPtr& evaluator, const PartitionGroup& group) {
  struct SharedResults {
    std::vector<WindowColumn> columns;
    std::vector<std::size_t> first_rows{0};
    /// The last morsel to end frees `columns`.
    std::atomic<std::size_t> pending_morsel_count;
  };
  const auto results = std::make_shared<SharedResults>();
  results->pending_morsel_count = group.chunks.size;
  for (const auto& chunk : std::span(evaluator->chunks()).subspan(group.chunks.offset, group.chunks.size))
    results->first_rows.push_back(results->first_rows.back() + chunk.row_count);

  const auto evaluate = [=](std::size_t, BatchConsumer) { results->columns = evaluator->evaluate_shared_group(group); };
  const auto output = [=](std::size_t morsel, BatchConsumer consume) {
    evaluator->output_chunk(static_cast<RowIndex>(group.chunks.offset + morsel), results->columns,
                            results->first_rows[morsel], consume);
    if (--results->pending_morsel_count == 0) results->columns.clear();
  };
  const MorselSource output_source{
      .morsel_count = group.chunks.size, .estimated_row_count = static_cast<double>(group.row_count), .read = output};
  return {{.source = {.morsel_count = 1, .read = evaluate}, .depends_on_previous = true},
          {.source = output_source, .depends_on_previous = true}};
}

}  // namespace

PipelineList evaluate_window(SortedWindowInput input, const physical::Window& window, const Settings& settings) {
  const std::vector<PartitionGroup> groups = group_chunks(input.chunks);
  const auto evaluator =
      std::make_shared<const WindowEvaluator>(std::move(input), window.passthrough, window.logical, settings);
  std::size_t total_row_count = 0;
  for (const PartitionGroup& group : groups) total_row_count += group.row_count;
  // A longer task would leave the other workers idle, or take their memory.
  const std::size_t max_task_rows =
      settings.thread_count == 1 ? SIZE_MAX : total_row_count / (2 * settings.thread_count);
  const std::size_t max_task_bytes = get_available_bytes(settings) / (2 * settings.thread_count);

  PipelineList pipelines;
  std::vector<PartitionGroup> small_groups;
  const auto add_small_groups = [&] {
    if (!small_groups.empty()) pipelines.push_back(make_group_pipeline(evaluator, std::exchange(small_groups, {})));
  };
  for (const PartitionGroup& group : groups) {
    const bool exceeds_task =
        group.row_count > max_task_rows || evaluator->estimate_work_bytes(group, /*reads_rows=*/true) > max_task_bytes;
    if (exceeds_task && group.chunks.size >= kMinSharedChunkCount) {
      add_small_groups();
      pipelines.append_range(make_shared_group_pipelines(evaluator, group));
    } else {
      small_groups.push_back(group);
    }
  }
  add_small_groups();
  return pipelines;
}

}  // namespace tenon
