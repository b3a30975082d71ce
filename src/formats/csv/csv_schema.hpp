#pragma once

#include "formats/file_format.hpp"

namespace tenon {

/// With kTypedColumnsOption, the columns that are only compared with another CSV file's, separated by line breaks. They
/// get a type only if their first values suggest that equal values may have different text.
inline constexpr std::string_view kKeyColumnsOption = "tenon.keyColumns";

/// With kLosslessDefaultsOption, the schema ends with source text fields (common/source_text.hpp).
StructType infer_csv_schema(const FileSet& files, const Options& options, const Settings& settings);

}  // namespace tenon
