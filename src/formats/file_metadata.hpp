#pragma once

#include "catalog/row_filter.hpp"
#include "filesystem/storage.hpp"

// The metadata column of a table of files.
namespace tenon {

/// With `has_row_index`, the struct ends with the index of each row in its file.
StructField make_file_metadata_field(bool has_row_index);
/// Returns one row of the field's `type`. Its row index is 0.
Vector make_file_metadata(const DataType& type, const std::string& path, const FileVersion& version);

/// Returns whether `type`, which may have only the fields that a query uses, is the field's and has the row index.
bool has_row_index(const DataType& type);
/// Returns the index in the file of each of the `rows` of a batch, which starts at the row `first_row` of the file.
Vector make_row_indices(std::size_t first_row, std::size_t row_count, RowSubset rows);
/// Repeats the one row of `metadata` for each of `row_indices`.
Vector add_row_indices(const Vector& metadata, const Vector& row_indices);

}  // namespace tenon
