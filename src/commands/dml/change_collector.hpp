#pragma once

#include "catalog/ordered_writer.hpp"
#include "connectors/row_transaction.hpp"
#include "execution/spill/spill_writer.hpp"

namespace tenon {

/// The result of a ChangePlan. The batches have the columns of its query.
struct RowChanges {
  /// Returns by how many the matches outnumber the target rows that have one.
  std::int64_t count_duplicate_matches() const;

  /// For each clause, the number of rows of the plan that it applies to.
  std::vector<std::int64_t> clause_row_counts{};
  /// The number of rows of the plan that have a target row.
  std::int64_t target_row_count = 0;
  /// The target rows that are updated or deleted.
  DeletedRows removed_rows{};
  /// The target rows that have a match, but no clause.
  DeletedRows unchanged_rows{};
  /// By file index.
  std::map<std::size_t, SpillableBatches> updated_batches{};
  SpillableBatches deleted_batches{};
  SpillableBatches inserted_batches{};
};

/// Consumes the query of a ChangePlan. It converts row ids to bitmaps, and stores rows within the memory limit.
class ChangeCollector : public OrderedWriter {
 public:
  /// It stores only the rows whose action is one of `stored_actions`.
  ChangeCollector(std::vector<RowAction> clause_actions, std::vector<RowAction> stored_actions,
                  const Settings& settings);

  std::size_t get_chunk_row_count() const override { return chunk_row_count_; }
  Commit encode(std::vector<Batch> chunk) override;
  void finish() override {}

  RowChanges take_changes() { return std::move(changes_); }

 private:
  RowChanges collect_batch(const Batch& batch);
  void store_rows(const Batch& batch, RowIndices rows, RowAction action, SpillableBatches& destination);
  void add_changes(const RowChanges& changes);

  std::vector<RowAction> clause_actions_;
  std::vector<RowAction> stored_actions_;
  std::size_t chunk_row_count_;
  SpillWriter spill_writer_;
  RowChanges changes_;
};

}  // namespace tenon
