#pragma once

#include "commands/dml/resolved_statement.hpp"

namespace tenon {

/// The source of a MERGE, evaluated once and stored within the memory limit.
class MergeSource {
 public:
  /// Runs the source of `statement`, and stores the columns that `plan`, which is derived from `statement.rows`, uses.
  MergeSource(const ResolvedStatement& statement, const PlanPtr& plan, const Settings& settings);

  std::size_t get_row_count() const { return row_count_; }
  /// Returns `plan` with a scan of the stored rows in place of the source.
  PlanPtr substitute_source(const PlanPtr& plan) const;
  /// Returns those of `files` whose statistics or partition values admit one of the source's keys.
  FileIndices skip_files(const FileIndices& files, const RowTarget& target) const;

 private:
  bool is_marker_node(const Plan& node) const;
  /// Returns the source, and adds what the rest of `plan` references to `referenced_columns`.
  PlanPtr find_source(const PlanPtr& plan, ColumnSet& referenced_columns) const;
  bool is_worth_sorting_keys(const FileIndices& files, const RowTransaction& transaction) const;
  Vector collect_sorted_keys(const ExprPtr& key) const;

  const ResolvedStatement& statement_;
  const Settings& settings_;
  PlanPtr scan_;
  std::size_t row_count_ = 0;
};

}  // namespace tenon
