#pragma once

#include "connectors/directory/table_partitions.hpp"
#include "connectors/stored_table.hpp"

namespace tenon {

/// What a write to a table of plain files needs besides a TableWrite.
struct PartitionWrite {
  /// The constant values of the first partition columns. An overwrite replaces only the partitions that have them.
  PartitionValues static_values{};
  /// Receives the partitions that the write has files for, before it commits. A partition that is registered without
  /// files has no rows, so a crash between the two leaves the old rows.
  std::function<void(const TablePartitions&)> register_partitions{};
};

/// A directory of Parquet, CSV, JSON or text files. The catalog has its schema and its partitions.
class FileTable final : public StoredTable {
 public:
  explicit FileTable(TableDefinition definition) : definition_(std::move(definition)) {}

  const TableDefinition& get_definition() const override { return definition_; }
  TableProviderPtr open(const Options& options, const Settings& settings) const override;
  void write(const TableWrite& write, const QueryRunner& runner) override { write_partitions(write, {}, runner); }
  void alter(const std::vector<TableChange>& changes, const QueryRunner& runner) override;
  std::unique_ptr<RowTransaction> begin_row_transaction(const QueryRunner& runner) override;

  /// It does not change get_definition().partitions, which is the caller's to update in the catalog.
  void write_partitions(const TableWrite& write, const PartitionWrite& partition_write,
                        const QueryRunner& runner) const;
  /// Removes the files in the normalized `directories`. Those under the table's location go in one commit.
  void remove_files(const std::vector<std::string>& directories, const Settings& settings) const;

 private:
  TableDefinition definition_;
};

/// Its tables are FileTable objects.
const TableConnector& get_file_table_connector();

}  // namespace tenon
