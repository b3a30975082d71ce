#pragma once

#include "connectors/delta/write/transaction.hpp"

// The parts of an overwrite that remove rows.
namespace tenon::delta {

/// What was removed.
struct Removal {
  std::int64_t file_count = 0;
  std::int64_t byte_count = 0;
  /// Nullopt if a file has no statistics.
  std::optional<std::int64_t> deleted_row_count = 0;
  /// The other rows of the removed files, which were written again.
  std::int64_t copied_row_count = 0;
  /// If not zero, the commit must also have change files for the rows that it inserts.
  std::int64_t change_file_count = 0;
};

/// Removes the rows for which `condition` is true, or all rows if it is null.
Removal remove_matching_rows(Transaction& transaction, const ast::ExprPtr& condition, bool data_change);
/// Removes the old files of the partitions that `new_files` are in.
Removal remove_partitions(Transaction& transaction, const std::vector<AddFile>& new_files, bool data_change);

/// Returns `rows` with kChangeTypeColumn.
ast::RelationPtr add_change_type(const ast::RelationPtr& rows, std::string_view change_type);

}  // namespace tenon::delta
