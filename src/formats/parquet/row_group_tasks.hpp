#pragma once

#include "formats/parquet/row_group_reader.hpp"

namespace tenon {

/// Returns the tasks that read one row group, which has at least one row. It starts at `first_file_row`.
std::vector<ReadTask> plan_row_group_tasks(const std::shared_ptr<const ParquetScanSpec>& spec, int row_group_index,
                                           std::size_t first_file_row);

}  // namespace tenon
