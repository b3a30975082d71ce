#pragma once

#include "catalog/column_filter.hpp"
#include "catalog/table_provider.hpp"
#include "common/options.hpp"
#include "connectors/delta/log/snapshot.hpp"
#include "connectors/delta/log/statistics_reader.hpp"
#include "connectors/file_scan/deletion_vector.hpp"

namespace tenon::delta {

/// Which rows and columns of a snapshot to read.
struct SnapshotScan {
  /// Indices into Snapshot::get_files, in the order to read them. Nullopt for all files.
  std::optional<std::vector<std::size_t>> file_indices{};
  /// Rows to omit besides those that the snapshot has deleted, by file index.
  std::map<std::size_t, DeletionVector> deleted_rows{};
  /// Adds kFileIndexColumn, an index into Snapshot::get_files, and kRowIndexColumn after the table's columns.
  bool has_row_ids = false;
  /// Replaces Snapshot::get_schema, with added fields or wider types. A field that a file lacks is NULL.
  std::optional<StructType> schema{};
  /// A reader's options, such as `ignoreMissingFiles` or those for S3.
  Options options{};
};

/// The schema of the result ends with the hidden `_metadata` column.
TableProviderPtr open_snapshot(const SnapshotPtr& snapshot, const SnapshotScan& scan, const Settings& settings);

/// Returns the ascending indices of the files whose partition values and statistics may satisfy all `filters`. Their
/// column indices refer to Snapshot::get_schema.
std::vector<std::size_t> find_matching_files(const Snapshot& snapshot, std::span<const ColumnFilter> filters,
                                             const Settings& settings);
/// The same for indices into `files`, such as those that a concurrent commit adds to `snapshot`.
std::vector<std::size_t> find_matching_files(const Snapshot& snapshot, std::vector<AddFilePtr> files,
                                             std::span<const ColumnFilter> filters, const Settings& settings);

/// Returns the values of the partition column `column_index` of Snapshot::get_schema, with one row for each file.
Vector get_partition_values(const Snapshot& snapshot, std::size_t column_index, const Settings& settings);

}  // namespace tenon::delta
