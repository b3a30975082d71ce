#pragma once

#include "formats/parquet/column_reader.hpp"

namespace tenon {

/// Reads a top-level array of scalars, whose only leaf is `column`. Requires has_common_encodings, and has_plain_values
/// for the element of `type`.
std::unique_ptr<ColumnReader> make_array_column_reader(ChunkPageReader pages, const parquet::ColumnDescriptor& column,
                                                       const DataType& type);

}  // namespace tenon
