#pragma once

#include "connectors/delta/log/actions.hpp"
#include "connectors/file_scan/file_manifest.hpp"

// Reads AddFile::stats. Statistics that are missing or invalid are unknown, and never an error.
namespace tenon::delta {

/// Returns `numRecords`, which includes the file's deleted rows.
std::optional<std::int64_t> find_record_count(std::string_view stats);

/// Returns bounds that hold however the writer has truncated or rounded them. `column` is not nested, and has its
/// physical name and its metadata.
ColumnBounds read_column_bounds(std::span<const AddFilePtr> files, const StructField& column);

}  // namespace tenon::delta
