#pragma once

#include <span>

#include "catalog/scan_request.hpp"
#include "formats/read_task.hpp"

namespace tenon {

/// The parts of a scan that depend on the index of each row in its file.
struct RowPositionRequest {
  /// The index of a BIGINT column that has the row indices. ScanRequest::partition_values has a placeholder for it.
  std::optional<std::size_t> row_index_column{};
  /// Returns how many rows in [begin, end) are deleted. This and the next are null if the file has none.
  std::function<std::size_t(std::size_t begin, std::size_t end)> count_deleted{};
  /// Sets `mask[i]` to 0 for each deleted row `first_row + i`.
  std::function<void(std::size_t first_row, std::span<std::uint8_t> mask)> clear_deleted{};
};

/// A second base class of the file readers that know the index of each row.
class SupportsRowPositions {
 public:
  virtual ~SupportsRowPositions() = default;

  /// As FileReader::plan_read_tasks. Neither the row filter nor the output has the deleted rows.
  virtual std::vector<ReadTask> plan_positional_tasks(const StructType& schema, const ScanRequest& request,
                                                      const RowPositionRequest& positions) const = 0;
};

}  // namespace tenon
