#pragma once

#include <map>

#include "formats/parquet/column_reader.hpp"

namespace parquet {
class FileMetaData;
}
namespace parquet::arrow {
class FileReader;
}

namespace tenon {

/// Decodes nested columns, and those with an uncommon type or encoding, through Arrow. The pages come from
/// ChunkPageReaders, so a read can start at any seek point, and holds one page of each leaf at a time.
class ArrowRowGroupReader {
 public:
  ArrowRowGroupReader(std::shared_ptr<parquet::FileMetaData> metadata, int row_group_index);
  ~ArrowRowGroupReader();
  ArrowRowGroupReader(const ArrowRowGroupReader&) = delete;
  ArrowRowGroupReader& operator=(const ArrowRowGroupReader&) = delete;

  /// `leaf_indices` belong to one column, and `leaf_pages` has a reader for each. `type` has only the struct fields
  /// that contain them. This outlives the result.
  std::unique_ptr<ColumnReader> open_column(const std::vector<int>& leaf_indices,
                                            std::vector<ChunkPageReader> leaf_pages, const DataType& type);

 private:
  int row_group_index_;
  /// By leaf index, until Arrow asks for them.
  std::map<int, ChunkPageReader> pending_pages_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
};

}  // namespace tenon
