#pragma once

#include <variant>

#include "execution/join/row_store.hpp"
#include "execution/pipeline.hpp"
#include "plan/plan.hpp"

namespace tenon {

/// The memory that sorting needs for each row, besides a copy of its values.
inline constexpr std::size_t kSortBytesPerRow = 36;

/// Returns `payload` followed by the values of `keys`, which is the input layout of the functions below.
Exprs append_sort_keys(Exprs payload, std::span<const SortKey> keys);

/// Rows in memory that can be fetched in sorted order.
struct SortedRows {
  /// Stores the first columns of `batches`, which have `stored_types`. The keys start at `first_key_column`.
  SortedRows(std::vector<Batch> batches, const std::vector<DataType>& stored_types, std::span<const SortKey> sort_keys,
             std::size_t first_key_column, const Settings& settings);

  /// In input order.
  std::vector<Vector> keys;
  SelectionVector order;
  RowStore store;
  /// An estimate of the average.
  std::size_t row_bytes;
};

/// Returns a source of the stored columns in sorted order. It frees the keys.
MorselSource make_sorted_source(std::shared_ptr<SortedRows> rows, const Settings& settings);

/// Returns the sorted rows in memory if they fit, or else pipelines that produce their first `spilled_column_count`
/// columns in order.
std::variant<std::shared_ptr<SortedRows>, PipelineList> sort_within_budget(const PipelineList& input,
                                                                           const Exprs& payload,
                                                                           std::span<const SortKey> keys,
                                                                           std::size_t spilled_column_count,
                                                                           const Settings& settings);

/// Returns pipelines that produce the `payload` columns in sorted order.
PipelineList sort_pipelines(const PipelineList& input, const Exprs& payload, std::span<const SortKey> keys,
                            const Settings& settings);

}  // namespace tenon
