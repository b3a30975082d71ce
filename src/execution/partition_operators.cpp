#include <algorithm>
#include <numeric>

#include "execution/operator.hpp"
#include "execution/spill/materialized_rows.hpp"
#include "vector/partition_runs.hpp"

// The operators that make partitions and row positions observable.
namespace tenon {
namespace {

/// Passes batches to a consumer, one at a time and in order.
class ForwardingWriter : public OrderedWriter {
 public:
  explicit ForwardingWriter(BatchConsumer consume) : consume_(consume) {}

  std::size_t get_chunk_row_count() const override { return 1; }
  Commit encode(std::vector<Batch> chunk) override {
    return [this, chunk = std::move(chunk)] { return std::ranges::all_of(chunk, consume_); };
  }
  void finish() override {}

 private:
  BatchConsumer consume_;
};

/// Returns one morsel with all rows of `pipelines`, which still runs on all threads.
MorselSource concatenate_morsels(PipelineList pipelines, const Settings& settings) {
  const double row_count = estimate_row_count(pipelines);
  return {1, row_count, [pipelines = std::move(pipelines), &settings](std::size_t, BatchConsumer consume) {
            ForwardingWriter writer(consume);
            write_in_order(pipelines, writer, settings);
          }};
}

/// Appends the row index as a column. Morsel i of `source` starts at row `i * morsel_row_count`.
MorselSource add_row_indices(MorselSource source, std::int64_t first_index, std::size_t morsel_row_count) {
  source.read = [=, read = std::move(source.read)](std::size_t morsel, BatchConsumer consume) {
    std::int64_t next_index = first_index + static_cast<std::int64_t>(morsel * morsel_row_count);
    read(morsel, [&](Batch batch) {
      const TypedBuffer<std::int64_t> indices(batch.row_count);
      std::ranges::iota(indices, next_index);
      next_index += std::ssize(indices);
      batch.columns.push_back(Vector::make_flat(LongType, indices));
      return consume(std::move(batch));
    });
  };
  return source;
}

/// Stores rows that are sorted by their last column, the partition id, separately for each partition.
class PartitionStore : public OrderedWriter {
 public:
  PartitionStore(const plan::SplitPartitions& split, const Settings& settings)
      : partitions(split.end_partition - split.first_partition),
        first_partition_(split.first_partition),
        spill_(settings) {}

  std::size_t get_chunk_row_count() const override { return 1; }
  Commit encode(std::vector<Batch> chunk) override {
    std::vector<std::pair<std::size_t, SpillableBatch>> runs;
    for (const Batch& batch : chunk) {
      for (auto& [partition, rows] : split_by_partition(batch))
        runs.emplace_back(partition, spill_.buffer_or_spill(std::move(rows)));
    }
    return [this, runs = std::move(runs)] {
      for (const auto& [partition, rows] : runs) partitions.at(partition - first_partition_).push_back(rows);
      return true;
    };
  }
  void finish() override {}

  std::vector<SpillableBatches> partitions;

 private:
  std::size_t first_partition_;
  SpillWriter spill_;
};

MorselSource store_partitions(const PipelineList& sorted, const plan::SplitPartitions& split,
                              const Settings& settings) {
  PartitionStore store(split, settings);
  write_in_order(sorted, store, settings);
  const auto partitions = std::make_shared<const std::vector<SpillableBatches>>(std::move(store.partitions));
  std::size_t row_count = 0;
  for (const SpillableBatches& batches : *partitions) row_count += get_total_row_count(batches);
  const auto read = [partitions](std::size_t partition, BatchConsumer consume) {
    for (const SpillableBatch& batch : (*partitions)[partition]) {
      if (!consume(batch.load())) return;
    }
  };
  return {partitions->size(), static_cast<double>(row_count), read};
}

}  // namespace

OperatorPtr make_number_rows_operator(const PhysicalPlan& plan, const physical::NumberRows& number_rows,
                                      const OperatorPtr& input) {
  const auto open = [input, first_index = number_rows.logical.first_index,
                     may_stop_early = number_rows.may_stop_early](const Settings& settings) {
    PipelineList pipelines = input->open(settings);
    if (may_stop_early || count_morsels(pipelines) == 1)
      return PipelineList{{add_row_indices(concatenate_morsels(std::move(pipelines), settings), first_index, 0)}};
    // Storing the rows gives every morsel its first index, so that the operators above run on all threads.
    const std::size_t morsel_row_count = kBatchesPerMorsel * settings.batch_rows;
    return PipelineList{
        {add_row_indices(make_spillable_source(materialize_rows(pipelines, settings), settings, morsel_row_count),
                         first_index, morsel_row_count)}};
  };
  return make_operator(plan, {input}, open);
}

OperatorPtr make_split_partitions_operator(const PhysicalPlan& plan, const physical::SplitPartitions& split,
                                           const OperatorPtr& input) {
  if (!split.partition_id) {
    return make_operator(plan, {input}, [=](const Settings& settings) {
      return PipelineList{{.source = concatenate_morsels(input->open(settings), settings), .first_partition = 0}};
    });
  }
  Exprs columns = plan.layout.columns();
  columns.push_back(split.partition_id);
  return make_operator(plan, {input}, [=](const Settings& settings) {
    return PipelineList{{.source = store_partitions(open_projected(*input, columns, settings), split, settings),
                         .first_partition = split.first_partition}};
  });
}

OperatorPtr make_partition_map_operator(const PhysicalPlan& plan, const physical::MapBatches& map,
                                        const OperatorPtr& input) {
  Batch empty;
  for (const ExprPtr& arg : map.args) empty.columns.push_back(Vector::make_null(arg->type, 0));
  const auto open = [=](const Settings& settings) {
    const auto calls = std::make_shared<std::vector<PartitionCall>>(settings.thread_count);
    const auto transform = [calls, empty, start_call = map.partition_function, calls_if_empty = map.is_per_partition,
                            batch_row_count = settings.batch_rows](const Batch& batch, std::size_t worker,
                                                                   BatchConsumer next) {
      PartitionCall& call = (*calls)[worker];
      if (!call && batch.row_count == 0 && !calls_if_empty) return true;
      if (!call) call = start_call();
      const auto forward = [&](Batch output) { return consume_in_slices(std::move(output), batch_row_count, next); };
      return batch.row_count > 0 ? call(batch, false, forward) : std::exchange(call, nullptr)(empty, true, forward);
    };
    PipelineList rows = open_projected(*input, map.args, settings);
    // A partition with few rows may still take the function long, so it must not count as a small input.
    for (Pipeline& pipeline : rows) {
      MorselSource& source = pipeline.source;
      if (!map.is_per_partition || source.morsel_count == 1) continue;
      const auto min_row_count = static_cast<double>(source.morsel_count * kBatchesPerMorsel * settings.batch_rows);
      source.estimated_row_count = std::max(source.estimated_row_count, min_row_count);
    }
    return add_transform(coalesce_batches(std::move(rows), map.min_batch_row_count, settings), transform, true);
  };
  return make_operator(plan, {input}, open);
}

}  // namespace tenon
