#include "commands/dml/change_collector.hpp"

#include <algorithm>

#include "commands/dml/change_plan.hpp"
#include "vector/batch_serializer.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// The rows of one batch that come from one file.
struct FileRows {
  // These two are indices in the file.
  std::vector<std::int64_t> removed_rows;
  std::vector<std::int64_t> unchanged_rows;
  /// Indices in the batch.
  std::vector<RowIndex> updated_rows;
};

void merge_rows(DeletedRows& destination, const DeletedRows& added) {
  for (const auto& [file_index, rows] : added) destination[file_index].merge(rows);
}

}  // namespace

std::int64_t RowChanges::count_duplicate_matches() const {
  DeletedRows distinct_rows = removed_rows;
  merge_rows(distinct_rows, unchanged_rows);
  std::int64_t duplicate_count = target_row_count;
  for (const auto& [file_index, rows] : distinct_rows)
    duplicate_count -= static_cast<std::int64_t>(rows.get_cardinality());
  return duplicate_count;
}

ChangeCollector::ChangeCollector(std::vector<RowAction> clause_actions, std::vector<RowAction> stored_actions,
                                 const Settings& settings)
    : clause_actions_(std::move(clause_actions)),
      stored_actions_(std::move(stored_actions)),
      chunk_row_count_(kBatchesPerMorsel * settings.batch_rows),
      spill_writer_(settings) {
  changes_.clause_row_counts.resize(clause_actions_.size());
}

OrderedWriter::Commit ChangeCollector::encode(std::vector<Batch> chunk) {
  return [this, changes = collect_batch(concat(chunk))] {
    add_changes(changes);
    return true;
  };
}

RowChanges ChangeCollector::collect_batch(const Batch& batch) {
  const Vector clause_indices = flatten(batch.columns[0]);
  const Vector file_indices = flatten(batch.columns[1]);
  const Vector row_indices = flatten(batch.columns[2]);
  RowChanges changes{.clause_row_counts = std::vector<std::int64_t>(clause_actions_.size())};
  std::vector<RowIndex> inserted_rows;
  std::vector<RowIndex> deleted_rows;
  std::map<std::size_t, FileRows> files;
  auto file = files.end();
  for (RowIndex row = 0; row < batch.row_count; ++row) {
    const std::int32_t clause_index = clause_indices.data<std::int32_t>()[row];
    std::optional<RowAction> action;
    if (clause_index != ChangePlan::kNoClause) {
      action = clause_actions_[static_cast<std::size_t>(clause_index)];
      ++changes.clause_row_counts[static_cast<std::size_t>(clause_index)];
    }
    if (action == RowAction::Insert) {
      inserted_rows.push_back(row);
      continue;
    }
    const auto file_index = static_cast<std::size_t>(file_indices.data<std::int32_t>()[row]);
    if (file == files.end() || file->first != file_index) file = files.try_emplace(file_index).first;
    (action ? file->second.removed_rows : file->second.unchanged_rows).push_back(row_indices.data<std::int64_t>()[row]);
    if (action) (action == RowAction::Update ? file->second.updated_rows : deleted_rows).push_back(row);
  }

  changes.target_row_count = static_cast<std::int64_t>(batch.row_count - inserted_rows.size());
  for (const auto& [file_index, rows] : files) {
    if (!rows.removed_rows.empty()) changes.removed_rows[file_index].add_all(rows.removed_rows);
    if (!rows.unchanged_rows.empty()) changes.unchanged_rows[file_index].add_all(rows.unchanged_rows);
    store_rows(batch, rows.updated_rows, RowAction::Update, changes.updated_batches[file_index]);
  }
  store_rows(batch, deleted_rows, RowAction::Delete, changes.deleted_batches);
  store_rows(batch, inserted_rows, RowAction::Insert, changes.inserted_batches);
  return changes;
}

void ChangeCollector::store_rows(const Batch& batch, RowIndices rows, RowAction action, SpillableBatches& destination) {
  if (rows.empty() || !std::ranges::contains(stored_actions_, action)) return;
  const bool is_contiguous = rows.back() - rows.front() + 1 == rows.size();
  const Batch selected = is_contiguous ? batch.slice(rows.front(), rows.size()) : filter_batch(batch, rows);
  // Without the copy, a few strings would keep whole pages of the target in memory.
  destination.push_back(spill_writer_.buffer_or_spill(compact_batch(selected)));
}

void ChangeCollector::add_changes(const RowChanges& changes) {
  for (std::size_t i = 0; i < clause_actions_.size(); ++i)
    changes_.clause_row_counts[i] += changes.clause_row_counts[i];
  changes_.target_row_count += changes.target_row_count;
  merge_rows(changes_.removed_rows, changes.removed_rows);
  merge_rows(changes_.unchanged_rows, changes.unchanged_rows);
  for (const auto& [file_index, batches] : changes.updated_batches)
    changes_.updated_batches[file_index].append_range(batches);
  changes_.deleted_batches.append_range(changes.deleted_batches);
  changes_.inserted_batches.append_range(changes.inserted_batches);
}

}  // namespace tenon
