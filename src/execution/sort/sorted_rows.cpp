#include "execution/sort/sorted_rows.hpp"

#include "execution/parallel_vector.hpp"
#include "execution/sort/sort_rows.hpp"
#include "execution/sort/sorted_runs.hpp"
#include "execution/spill/memory_bounds.hpp"
#include "vector/gather.hpp"

namespace tenon {

Exprs append_sort_keys(Exprs payload, std::span<const SortKey> keys) {
  for (const SortKey& key : keys) payload.push_back(key.value);
  return payload;
}

SortedRows::SortedRows(std::vector<Batch> batches, const std::vector<DataType>& stored_types,
                       std::span<const SortKey> sort_keys, std::size_t first_key_column, const Settings& settings)
    : row_bytes(estimate_row_bytes(batches)) {
  const std::size_t row_count = count_rows(batches);
  check_row_count(row_count);
  for (std::size_t i = 0; i < sort_keys.size(); ++i) {
    std::vector<Vector> vectors;
    vectors.reserve(batches.size());
    for (const Batch& batch : batches) vectors.push_back(batch.columns[first_key_column + i]);
    keys.push_back(concatenate_in_parallel(sort_keys[i].value->type, std::move(vectors), settings));
  }
  order = sort_rows(keys, sort_keys, row_count, settings);
  store = RowStore(stored_types, std::move(batches), {}, settings);
}

MorselSource make_sorted_source(std::shared_ptr<SortedRows> rows, const Settings& settings) {
  rows->keys.clear();
  MorselSource source =
      make_range_morsels(rows->order.size(), get_bounded_batch_rows(rows->row_bytes, settings),
                         [rows](std::size_t begin, std::size_t end) {
                           return rows->store.gather_all(RowIndices(rows->order).subspan(begin, end - begin));
                         });
  // Sorting can bring the widest rows together.
  source.read = [read = std::move(source.read), settings](std::size_t morsel, BatchConsumer consume) {
    read(morsel, [&](Batch batch) { return consume_in_bounded_slices(std::move(batch), settings, consume); });
  };
  return source;
}

std::variant<std::shared_ptr<SortedRows>, PipelineList> sort_within_budget(const PipelineList& input,
                                                                           const Exprs& payload,
                                                                           std::span<const SortKey> keys,
                                                                           std::size_t spilled_column_count,
                                                                           const Settings& settings) {
  MemoryReservation reservation(MemoryReservation::SpillThreshold::Execution, settings);
  SortedRuns runs(keys, settings);
  const MaterializeOptions options{.work_bytes_per_row = kSortBytesPerRow,
                                   .spill_batch_bytes = SortedRuns::get_chunk_bytes(settings)};
  auto batches = materialize_or_spill(input, options, reservation, settings,
                                      [&](std::span<SequencedBatch> chunk) { runs.add_chunk(chunk); });
  if (!batches) return std::move(runs).merge(spilled_column_count);
  return std::make_shared<SortedRows>(*std::move(batches), get_types(payload), keys, payload.size(), settings);
}

PipelineList sort_pipelines(const PipelineList& input, const Exprs& payload, std::span<const SortKey> keys,
                            const Settings& settings) {
  auto result = sort_within_budget(input, payload, keys, payload.size(), settings);
  if (auto* merged = std::get_if<PipelineList>(&result)) return std::move(*merged);
  return {{make_sorted_source(std::get<0>(std::move(result)), settings)}};
}

}  // namespace tenon
