#pragma once

#include "connectors/row_transaction.hpp"

namespace tenon::delta {

/// What a MERGE, an UPDATE or a DELETE has done to files.
struct FileMetrics {
  std::int64_t added_file_count = 0;
  std::int64_t added_byte_count = 0;
  std::int64_t written_row_count = 0;
  std::int64_t removed_file_count = 0;
  std::int64_t removed_byte_count = 0;
  std::int64_t change_file_count = 0;
  /// Each of these three counts other files.
  std::int64_t added_deletion_vector_count = 0;
  std::int64_t updated_deletion_vector_count = 0;
  std::int64_t removed_deletion_vector_count = 0;
};

/// Returns the parameters and metrics that Delta records in the history.
OperationSummary summarize_operation(RowOperation operation, const RowChangeSummary& changes, const FileMetrics& files);

}  // namespace tenon::delta
