#include "execution/pipeline.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "execution/sliced_transform.hpp"
#include "runtime/memory_reservation.hpp"
#include "runtime/worker_local.hpp"
#include "vector/batch_serializer.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

class CollectingSink : public Sink {
 public:
  explicit CollectingSink(std::size_t morsel_count) : by_morsel(morsel_count) {}

  bool consume(Batch batch, std::size_t morsel, std::size_t) override {
    by_morsel[morsel].push_back(std::move(batch));
    return true;
  }

  std::vector<std::vector<Batch>> by_morsel;
};

}  // namespace

PipelineList add_transform(PipelineList pipelines, Transform transform, bool requires_flush) {
  const auto shared = std::make_shared<const Transform>(std::move(transform));
  std::size_t morsel_count = 0;
  for (Pipeline& pipeline : pipelines) {
    pipeline.transforms.push_back({.push = shared, .requires_flush = requires_flush, .first_morsel = morsel_count});
    morsel_count += pipeline.source.morsel_count;
  }
  return pipelines;
}

PipelineList add_projection(PipelineList pipelines, const Exprs& exprs, const Layout& layout,
                            const Settings& settings) {
  if (std::ranges::equal(exprs, layout.columns(), is_same_expr)) return pipelines;
  RowWiseTransform transform{.exprs = exprs};
  transform.apply = [projection = Projection(exprs, layout)](const Batch& batch) { return projection.apply(batch); };
  for (std::size_t i = 0; i < exprs.size(); ++i) {
    if (!exprs[i]->is_column()) transform.computed_columns.push_back(i);
  }
  return add_sliced_transform(std::move(pipelines), std::move(transform), settings);
}

PipelineList add_row_ids(PipelineList pipelines, const Settings& settings) {
  const auto next_rows = std::make_shared<WorkerLocal<std::size_t>>(settings.thread_count);
  const auto append_ids = [next_rows, first_morsel = settings.first_morsel_index](Batch batch, std::size_t worker,
                                                                                  BatchConsumer next) {
    std::size_t& next_row = (*next_rows)[worker];
    batch.columns.push_back(make_row_ids(get_task_context().morsel_index - first_morsel, next_row, batch.row_count));
    const bool is_morsel_end = batch.row_count == 0;
    next_row = is_morsel_end ? 0 : next_row + batch.row_count;
    return next(std::move(batch));
  };
  return add_transform(std::move(pipelines), append_ids, /*requires_flush=*/true);
}

PipelineList coalesce_batches(PipelineList pipelines, std::size_t row_count, const Settings& settings) {
  struct PendingBatches {
    std::vector<Batch> batches;
    std::size_t byte_count = 0;
  };
  const auto buffers = std::make_shared<WorkerLocal<PendingBatches>>(settings.thread_count);
  const std::size_t max_bytes = get_max_batch_bytes(settings);
  const auto coalesce = [buffers, row_count, max_bytes](Batch batch, std::size_t worker, BatchConsumer next) {
    PendingBatches& pending = (*buffers)[worker];
    const bool is_morsel_end = batch.row_count == 0;
    if (!is_morsel_end) {
      pending.byte_count += estimate_byte_size(batch);
      pending.batches.push_back(std::move(batch));
    }
    const bool is_full = count_rows(pending.batches) >= row_count || pending.byte_count >= max_bytes;
    if (pending.batches.empty() || (!is_morsel_end && !is_full)) return true;
    return next(concat(std::exchange(pending, {}).batches));
  };
  return add_transform(std::move(pipelines), coalesce, /*requires_flush=*/true);
}

Vector make_row_ids(std::size_t morsel, std::size_t first_row, std::size_t row_count) {
  constexpr int kRowBits = 38;
  const TypedBuffer<std::uint64_t> row_ids(row_count);
  std::iota(row_ids.begin(), row_ids.end(), (morsel << kRowBits) + first_row);
  return Vector::make_flat(LongType, row_ids);
}

std::size_t count_morsels(const PipelineList& pipelines) {
  std::size_t count = 0;
  for (const Pipeline& pipeline : pipelines) count += pipeline.source.morsel_count;
  return count;
}

double estimate_row_count(const PipelineList& pipelines) {
  double row_count = 0;
  for (const Pipeline& pipeline : pipelines) row_count += pipeline.source.estimated_row_count;
  return row_count;
}

std::vector<Batch> collect_batches(const PipelineList& pipelines, const Settings& settings) {
  CollectingSink sink(count_morsels(pipelines));
  run_pipelines(pipelines, sink, settings);
  std::vector<Batch> batches;
  for (std::vector<Batch>& morsel : sink.by_morsel) std::ranges::move(morsel, std::back_inserter(batches));
  return batches;
}

}  // namespace tenon
