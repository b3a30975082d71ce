#pragma once

#include <exception>

#include "formats/parquet/file_schema.hpp"

// How a table's column is read from one Parquet file, whose fields and types may differ from the table's.
namespace tenon {

struct FieldMapping {
  /// The type in the table.
  DataType type;
  /// Null if the file has no such field, or the query does not use it. The values are then NULL.
  const FileSchema::Field* field = nullptr;
  /// The type that the file's values are decoded as. A struct has only the fields that are read, in the file's order.
  DataType decoded_type{};
  /// The index of this field in its parent's `decoded_type`.
  std::size_t decoded_index = 0;
  /// One for each child of `type`.
  std::vector<FieldMapping> children{};
  RebaseMode rebase_mode = RebaseMode::Corrected;
  TimeZone writer_zone{};
  /// For a leaf that is read as TIME, the nanoseconds in the unit of the file. Otherwise zero.
  std::int64_t time_unit = 0;
  /// The timestamps in the file are local times of the session's zone.
  bool has_local_timestamps = false;
};

struct ColumnMapping : FieldMapping {
  /// The indices of the file's leaf columns to read.
  std::vector<int> leaf_indices{};
  /// Set if the column cannot be read from this file, which is an error only if rows are read.
  std::exception_ptr error{};
};

/// Finds `column` by name or by field id. If `required_type` is a struct, only the fields that it has are read.
ColumnMapping map_column(const FileSchema& schema, const StructField& column, const DataType& required_type,
                         const ParquetReadOptions& options, const Settings& settings);

/// Converts values of `mapping.decoded_type` to `mapping.type`. Throws if a value would change.
Vector convert_values(const Vector& decoded, const FieldMapping& mapping, const Settings& settings);

}  // namespace tenon
