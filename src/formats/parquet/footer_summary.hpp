#pragma once

#include <filesystem>

#include "catalog/table_writer.hpp"

// What the footer of an existing Parquet file says, for a table format that adopts or inspects the file.
namespace tenon {

/// Returns a struct of the file's columns.
DataType read_parquet_row_type(const std::filesystem::path& path, const Settings& settings);

/// Returns the file's row count, and the statistics of the columns and struct fields of `schema`. A field is omitted if
/// the footer does not count its NULLs. A floating-point field has no bounds, since those of Parquet ignore NaN.
WrittenFile read_parquet_statistics(const std::filesystem::path& path, const StructType& schema,
                                    const Settings& settings);

}  // namespace tenon
