#include "execution/aggregate/aggregate_partitioner.hpp"

#include <bit>

#include "runtime/parallel.hpp"
#include "vector/batch_serializer.hpp"
#include "vector/gather.hpp"
#include "vector/hash.hpp"

namespace tenon {
namespace {

/// For a run that has one partition.
Batch get_rows(const AggregateRun& run) {
  Batch rows;
  run.rows.read({0, 1}, [&](Batch batch) {
    rows = std::move(batch);
    return true;
  });
  return rows;
}

}  // namespace

AggregatePartitioner::AggregatePartitioner(AggregateSpecPtr spec, Settings settings)
    : spec_(std::move(spec)), settings_(std::move(settings)) {
  const std::size_t kind_count = kFirstDistinctKind + spec_->separate_distinct_indices.size();
  while (writers_.size() < kind_count) writers_.emplace_back(settings_);
}

std::vector<AggregateRun> AggregatePartitioner::partition_table(std::unique_ptr<AggregateHashTable> table,
                                                                std::size_t partition_count, std::size_t rows_per_run) {
  const Batch states = table->take_states();
  // Frees the slots before the states are copied.
  table = nullptr;
  const std::size_t run_count = std::max(states.row_count / rows_per_run, 1UZ);
  std::vector<AggregateRun> runs;
  for (std::size_t i = 0; i < run_count; ++i) {
    const std::size_t begin = i * states.row_count / run_count;
    const std::size_t end = (i + 1) * states.row_count / run_count;
    runs.push_back(create_run(kStateKind, {states.slice(begin, end - begin)}, partition_count));
  }
  return runs;
}

AggregateRun AggregatePartitioner::create_run(BatchKind kind, std::vector<Batch> batches, std::size_t partition_count) {
  Batch combined = concat(std::exchange(batches, {}));
  const AscendingKeyMask ascending_keys = find_ascending_keys(spec_->get_keys(kind, combined).columns);
  if (ascending_keys == 0 || combined.row_count == 0 || !writers_[kind].try_reserve(combined)) {
    batches.push_back(std::move(combined));
    return partition_batches(kind, std::move(batches), partition_count, /*hash_seed=*/0);
  }
  const auto has_payload = [](const Vector& column) {
    return is_nested(column.type) || is_stored_as_string(column.type);
  };
  // Unlike states, input rows can keep the pages of their source alive.
  if (kind != kStateKind && std::ranges::any_of(combined.columns, has_payload)) combined = compact_batch(combined);
  const SelectionVector row_offsets(2, 0);
  row_offsets[1] = static_cast<RowIndex>(combined.row_count);
  return {.kind = kind, .rows = PartitionedBatch(std::move(combined), row_offsets), .ascending_keys = ascending_keys};
}

void AggregatePartitioner::finish_runs(std::span<AggregateRun> runs, std::size_t partition_count) {
  AscendingKeyMask common_keys = runs.empty() ? 0 : runs[0].ascending_keys;
  std::vector<AggregateRun*> pending_runs;
  for (AggregateRun& run : runs) {
    common_keys &= run.ascending_keys;
    if (run.ascending_keys != 0) pending_runs.push_back(&run);
  }
  for (; common_keys != 0; common_keys &= common_keys - 1) {
    if (try_partition_by_range(runs, static_cast<std::size_t>(std::countr_zero(common_keys)), partition_count)) return;
  }
  parallel_for(settings_.thread_count, pending_runs.size(), [&](std::size_t i) {
    AggregateRun& run = *pending_runs[i];
    run.rows = partition_batches(run.kind, {get_rows(run)}, partition_count, /*hash_seed=*/0).rows;
  });
}

bool AggregatePartitioner::try_partition_by_range(std::span<AggregateRun> runs, std::size_t key_index,
                                                  std::size_t partition_count) const {
  std::vector<Vector> keys;
  for (const AggregateRun& run : runs) keys.push_back(spec_->get_keys(run.kind, get_rows(run)).columns[key_index]);
  const std::vector<SelectionVector> row_offsets = split_into_ranges(keys, partition_count, settings_.thread_count);
  for (std::size_t i = 0; i < row_offsets.size(); ++i)
    runs[i].rows = PartitionedBatch(get_rows(runs[i]), row_offsets[i]);
  return !row_offsets.empty();
}

AggregateRun AggregatePartitioner::partition_batches(BatchKind kind, std::vector<Batch> batches,
                                                     std::size_t partition_count, std::uint64_t hash_seed) {
  Batch combined = concat(batches);
  batches.clear();
  const TypedBuffer<std::uint64_t> hashes =
      hash_rows(spec_->get_keys(kind, combined).columns, combined.row_count, hash_seed);
  return {.kind = kind, .rows = PartitionedBatch(std::move(combined), hashes, partition_count, writers_[kind])};
}

}  // namespace tenon
