#include "execution/sliced_transform.hpp"

#include <algorithm>

#include "functions/skipped_operands.hpp"
#include "physical/project_planner.hpp"
#include "runtime/allocation_limit.hpp"
#include "runtime/memory_reservation.hpp"
#include "runtime/worker_local.hpp"
#include "vector/payload_size.hpp"

namespace tenon {
namespace {

// In multiples of get_max_batch_bytes(). The allocations of a call include its intermediate results.
constexpr std::size_t kTargetAllocationFactor = 2;
constexpr std::size_t kMaxAllocationFactor = 4;
/// A slice has at most this many times the rows of the previous one, and this many times fewer after an abort.
constexpr std::size_t kResizeFactor = 16;

/// Returns the row count of a morsel's first slice.
std::size_t choose_initial_row_count(const Exprs& exprs) {
  const auto has_udf = [](const ExprPtr& expr) { return expr->summary.has_udf; };
  // A vectorized UDF can observe the batch boundaries, so its input is divided only when memory requires it.
  if (std::ranges::all_of(exprs, is_deterministic) || std::ranges::any_of(exprs, has_udf)) return SIZE_MAX;
  return std::ranges::any_of(exprs, computes_payload) ? 1 : SIZE_MAX;
}

class SlicedTransform {
 public:
  SlicedTransform(RowWiseTransform transform, const Settings& settings)
      : transform_(std::move(transform)),
        max_batch_bytes_(get_max_batch_bytes(settings)),
        initial_row_count_(choose_initial_row_count(transform_.exprs)),
        can_abort_(
            std::ranges::all_of(transform_.exprs, [](const ExprPtr& expr) { return can_evaluate_again(*expr); })),
        states_(settings.thread_count) {}

  bool push(Batch batch, std::size_t worker, BatchConsumer next) {
    // Each morsel starts from the same state, so that the slices do not depend on the scheduling.
    MorselState& state = states_[worker];
    if (const std::size_t morsel_index = get_task_context().morsel_index; morsel_index != state.morsel_index)
      state = {.morsel_index = morsel_index, .slice_row_count = initial_row_count_};

    for (std::size_t start = 0; start < batch.row_count;) {
      const std::size_t row_count = std::min(state.slice_row_count, batch.row_count - start);
      std::optional<Batch> slice;
      if (row_count < batch.row_count) slice = batch.slice(start, row_count);
      std::optional<Batch> output = try_apply(slice ? *slice : batch, state);
      if (!output) continue;
      if (!consume_within_bytes(*std::move(output), transform_.computed_columns, max_batch_bytes_, next)) return false;
      start += row_count;
      check_cancelled();
    }
    return true;
  }

 private:
  struct MorselState {
    std::optional<std::size_t> morsel_index;
    std::size_t slice_row_count = 0;
  };

  /// Returns nullopt if the call was aborted. In either case it updates `state.slice_row_count`.
  std::optional<Batch> try_apply(Batch& input, MorselState& state) const {
    const std::size_t row_count = input.row_count;
    const ScopedAllocationLimit limit(can_abort_ && row_count > 1 ? kMaxAllocationFactor * max_batch_bytes_ : SIZE_MAX);
    try {
      Batch output = transform_.apply(input);
      state.slice_row_count = predict_row_count(row_count, limit.get_allocated_bytes(), state.slice_row_count);
      return output;
    } catch (const AllocationLimitExceeded&) {
      state.slice_row_count = std::max<std::size_t>(row_count / kResizeFactor, 1);
      return std::nullopt;
    }
  }

  /// Returns the row count of the next slice, after `row_count` rows, of at most `max_row_count`, allocated
  /// `allocated_bytes`.
  std::size_t predict_row_count(std::size_t row_count, std::size_t allocated_bytes, std::size_t max_row_count) const {
    const std::size_t target_bytes = kTargetAllocationFactor * max_batch_bytes_;
    const std::size_t fitting_row_count = row_count * target_bytes / std::max<std::size_t>(allocated_bytes, 1);
    if (allocated_bytes > target_bytes) return std::max<std::size_t>(fitting_row_count, 1);
    // A short slice has a high fixed cost per row, so it is no reason to lower the row count.
    return std::max(max_row_count, std::min(fitting_row_count, row_count * kResizeFactor));
  }

  RowWiseTransform transform_;
  std::size_t max_batch_bytes_;
  std::size_t initial_row_count_;
  bool can_abort_;
  WorkerLocal<MorselState> states_;
};

}  // namespace

PipelineList add_sliced_transform(PipelineList pipelines, RowWiseTransform transform, const Settings& settings) {
  const auto sliced = std::make_shared<SlicedTransform>(std::move(transform), settings);
  return add_transform(std::move(pipelines), [sliced](Batch batch, std::size_t worker, BatchConsumer next) {
    return sliced->push(std::move(batch), worker, next);
  });
}

}  // namespace tenon
