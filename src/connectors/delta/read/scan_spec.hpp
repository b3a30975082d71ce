#pragma once

#include "connectors/delta/log/snapshot.hpp"
#include "connectors/file_scan/file_scan_table.hpp"

namespace tenon::delta {

/// Returns how to read the data files of `snapshot` as `schema`, whose fields have their metadata. Of a reader's
/// `options`, it keeps those that apply to Parquet files.
FileScanSpec make_scan_spec(const Snapshot& snapshot, const StructType& schema, const Options& options);

/// Returns the field `column` of `schema` with its physical name.
StructField get_physical_column(const Snapshot& snapshot, const StructType& schema, std::size_t column);

}  // namespace tenon::delta
