#pragma once

#include "commands/dml/change_collector.hpp"
#include "commands/dml/change_plan.hpp"

namespace tenon {

/// Applies the result of a ChangePlan to the target's transaction. The arguments must outlive it.
class ChangeWriter {
 public:
  ChangeWriter(const ResolvedStatement& statement, const ChangePlan& change_plan, const RowTarget& target,
               const QueryRunner& runner);

  /// Runs `rows`, which is the plan of the ChangePlan over the selected files, and keeps what write_changes needs.
  RowChanges collect_changes(const PlanPtr& rows) const;
  void write_changes(const RowChanges& changes) const;
  /// For an insert-only MERGE, which needs no collect_changes. Returns the number of rows.
  std::int64_t append_rows(const PlanPtr& rows) const;

 private:
  Exprs get_stored_values() const;
  std::vector<FileIndices> group_files(const FileIndices& files) const;
  PlanPtr scan_batches(SpillableBatches batches) const;
  PlanPtr read_updated_rows(const RowChanges& changes, const FileIndices& files) const;
  ast::RelationPtr prepare_new_rows(const PlanPtr& rows, RowAction action) const;
  ast::RelationPtr prepare_inserted_rows(const RowChanges& changes) const;
  std::vector<ast::RelationPtr> rewrite_files(const RowChanges& changes, const FileIndices& files) const;
  void write_data(const RowChanges& changes, const FileIndices& files, const ast::RelationPtr& inserted_rows) const;
  void write_change_feed(const RowChanges& changes, const FileIndices& files,
                         const ast::RelationPtr& inserted_rows) const;

  const ResolvedStatement& statement_;
  const ChangePlan& change_plan_;
  const RowTarget& target_;
  RowTransaction& transaction_;
  const QueryRunner& runner_;
  const Settings& settings_;
};

}  // namespace tenon
