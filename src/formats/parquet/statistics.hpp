#pragma once

#include "catalog/value_statistics.hpp"
#include "formats/parquet/column_mapping.hpp"
#include "formats/parquet/page_reader.hpp"

// What a Parquet file's metadata says about the values of a column.
namespace tenon {

/// A range of the rows of a row group.
struct RowRange {
  std::size_t begin;
  std::size_t end;
};

/// One column of the table in one row group. The arguments of the constructor outlive it.
class ChunkStatistics {
 public:
  ChunkStatistics(const parquet::FileMetaData& metadata, const parquet::RowGroupMetaData& row_group,
                  const ColumnMapping& mapping);

  /// Returns the statistics in the footer.
  const ValueStatistics& get_totals() const { return totals_; }
  /// Returns false if the chunk has a Bloom filter that rules out every value of the equality `filter`.
  bool may_pass_bloom_filter(const ColumnFilter& filter, const PageSource& source) const;
  /// Returns the rows of each page in which, by the page index, no row satisfies `filter`.
  std::vector<RowRange> find_rejected_pages(const ColumnFilter& filter, const PageSource& source) const;

 private:
  std::optional<Vector> decode_bounds(std::string_view min, std::string_view max) const;

  const ColumnMapping& mapping_;
  /// These two are null unless the column is a leaf of the file.
  const parquet::ColumnDescriptor* column_ = nullptr;
  std::unique_ptr<parquet::ColumnChunkMetaData> chunk_;
  ValueStatistics totals_;
};

}  // namespace tenon
