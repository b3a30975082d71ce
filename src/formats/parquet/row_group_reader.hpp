#pragma once

#include "formats/parquet/column_layout.hpp"
#include "formats/parquet/scan_spec.hpp"
#include "formats/parquet/statistics.hpp"
#include "formats/read_task.hpp"

namespace tenon {

/// Reads any ranges of rows of one row group. Thread-safe.
class RowGroupReader {
 public:
  RowGroupReader(std::shared_ptr<const ParquetScanSpec> spec, int row_group_index, std::size_t first_file_row);

  const ParquetScanSpec& get_spec() const { return *spec_; }
  int get_row_group_index() const { return row_group_index_; }
  std::size_t get_row_count() const { return row_count_; }
  /// Returns the index in the file of the row group's first row.
  std::size_t get_first_file_row() const { return first_file_row_; }
  /// Returns the layout of `get_spec().mappings[column]`. The first call reads its offset indexes or page headers.
  const ColumnLayout& get_layout(std::size_t column, const PageSource& source) const;
  /// Returns the ascending parts of `range` that Bloom filters and the page index do not rule out. The first call reads
  /// those.
  std::vector<RowRange> find_candidate_rows(RowRange range, const PageSource& source) const;
  void read(std::size_t begin, std::size_t end, BatchConsumer consume) const;

 private:
  struct LayoutSlot {
    std::mutex mutex;
    std::optional<ColumnLayout> layout;
  };

  std::vector<RowRange> find_rejected_rows(const PageSource& source) const;
  bool may_pass_dynamic_filter(const parquet::RowGroupMetaData& row_group) const;
  std::unique_ptr<RowSelector> create_selector(const parquet::RowGroupMetaData& row_group) const;

  std::shared_ptr<const ParquetScanSpec> spec_;
  int row_group_index_;
  std::size_t first_file_row_;
  std::size_t row_count_;
  mutable std::mutex layouts_mutex_;
  /// Empty until a layout is needed, which it is not to read the whole row group.
  mutable std::vector<LayoutSlot> layouts_;
  mutable std::mutex rejected_rows_mutex_;
  /// Sorted by `begin`. The ranges may overlap.
  mutable std::optional<std::vector<RowRange>> rejected_rows_;
};

}  // namespace tenon
