#pragma once

#include "connectors/delta/log/snapshot.hpp"
#include "plan/expr.hpp"
#include "tenon/value.hpp"

namespace tenon::delta {

/// The actions of a snapshot's checkpoint as rows, in each of which one column is not NULL. Thread-safe.
class CheckpointRows {
 public:
  /// The arguments outlive it.
  CheckpointRows(const Snapshot& snapshot, const Settings& settings);

  const StructType& get_schema() const { return schema_; }
  std::size_t get_row_count() const { return table_actions_.size() + files_.size() + tombstones_.size(); }
  /// Returns the rows in [begin, end).
  Batch make_batch(std::size_t begin, std::size_t end) const;

 private:
  /// The index of an action's column, and its value.
  using BoxedAction = std::pair<std::size_t, Value>;

  void collect_table_actions();
  BoxedAction box_action(std::size_t row) const;
  ExprPtr add_parsed_fields() const;

  const Snapshot& snapshot_;
  const Settings& settings_;
  std::vector<BoxedAction> table_actions_;
  const std::vector<AddFilePtr>& files_;
  std::vector<RemoveFilePtr> tombstones_;
  /// The column `add` without the parsed fields, and the expression that adds them, or null.
  ExprPtr add_column_;
  ExprPtr parsed_add_;
  StructType schema_;
};

}  // namespace tenon::delta
