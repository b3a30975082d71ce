#pragma once

#include <parquet/metadata.h>

namespace tenon {

/// About how much memory the library needs for each column chunk of a footer.
inline constexpr std::size_t kChunkMetadataBytes = 768;

/// Returns the parsed footer of `file`. Parsing a large footer takes longer than many queries, so recent footers are
/// cached. The cache key is the footer's bytes, so an entry cannot be stale.
std::shared_ptr<parquet::FileMetaData> read_footer(const std::shared_ptr<arrow::io::RandomAccessFile>& file);

}  // namespace tenon
