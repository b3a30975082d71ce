#pragma once

#include "connectors/delta/log/snapshot.hpp"
#include "connectors/stored_table.hpp"

namespace tenon::delta {

/// A Delta table as of one snapshot. A write or a change moves it to the version that it commits.
class DeltaTable final : public StoredTable {
 public:
  /// Of `definition`, it keeps the location and the options.
  DeltaTable(SnapshotPtr snapshot, TableDefinition definition);

  const SnapshotPtr& get_snapshot() const { return snapshot_; }

  const TableDefinition& get_definition() const override { return definition_; }
  TableProviderPtr open(const Options& options, const Settings& settings) const override;
  void write(const TableWrite& write, const QueryRunner& runner) override;
  void alter(const std::vector<TableChange>& changes, const QueryRunner& runner) override;
  std::unique_ptr<RowTransaction> begin_row_transaction(const QueryRunner& runner) override;

 private:
  SnapshotPtr snapshot_;
  TableDefinition definition_;
};

/// Its tables are DeltaTable objects.
const TableConnector& get_delta_connector();

/// Defined in row_transaction.cpp.
std::unique_ptr<RowTransaction> make_row_transaction(SnapshotPtr snapshot, const QueryRunner& runner);

}  // namespace tenon::delta
