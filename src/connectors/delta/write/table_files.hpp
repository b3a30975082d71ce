#pragma once

#include "connectors/data_files/data_file_writer.hpp"
#include "connectors/delta/write/metadata_update.hpp"
#include "connectors/delta/write/transaction.hpp"

namespace tenon::delta {

/// Writes a table's rows to Parquet files with its physical names. The members outlive it.
struct TableFileWriter {
  struct File {
    AddFile action;
    std::vector<FileColumnStatistics> statistics;
    std::size_t row_count;
  };

  /// With `is_change_data`, `rows` has kChangeTypeColumn after the table's columns, and the actions have no `stats`.
  std::vector<File> write(const ast::RelationPtr& rows, const FileWriteOptions& options, bool is_change_data) const;

  const std::filesystem::path& table_path;
  const TableState& table;
  const Options& write_options;
  const QueryRunner& runner;
  const std::shared_ptr<UncommittedFiles>& uncommitted;
};

}  // namespace tenon::delta
