#pragma once

#include "formats/parquet/arrow_column_reader.hpp"
#include "formats/parquet/row_group_reader.hpp"

namespace tenon {

/// The columns of one task, each at its own row. A column is opened when it is first prepared, and only moves forward.
/// Each `column` is an index into ParquetScanSpec::mappings.
class ColumnCursors {
 public:
  /// `rows` contains every row that is read. The other arguments outlive this.
  ColumnCursors(const RowGroupReader& reader, const parquet::RowGroupMetaData& row_group, const PageSource& source,
                RowRange rows);

  /// Moves `columns` to `rows.begin`. Returns how many of `rows`, at least one, the next read of each may have: a batch
  /// ends at the first page boundary of any column, so that no vector spans two pages.
  std::size_t prepare_rows(std::span<const std::size_t> columns, RowRange rows);
  /// Lets idle workers read and decompress the pages of the prepared `columns`, if they are large. A scan can have
  /// fewer tasks than there are workers, as a lookup of a few wide rows does.
  void load_pages(std::span<const std::size_t> columns);
  /// These two require that `column` is prepared. They return values of the table's type.
  DictionaryPtr get_dictionary(std::size_t column);
  Vector read(std::size_t column, std::size_t row_count, RowSubset rows);

 private:
  struct Cursor {
    /// Null until it is opened, and if the file lacks the column.
    std::unique_ptr<ColumnReader> reader;
    std::size_t next_row = 0;
    bool is_native = false;
  };

  void seek(std::size_t column, std::size_t row);
  void open_column(std::size_t column, std::size_t row);
  void add_row_bytes(std::size_t byte_count);

  const RowGroupReader& reader_;
  const ParquetScanSpec& spec_;
  const parquet::RowGroupMetaData& row_group_;
  const PageSource& source_;
  RowRange rows_;
  std::optional<ArrowRowGroupReader> arrow_reader_;
  std::vector<Cursor> cursors_;
  /// The memory for decoding one row of the columns that are open.
  std::size_t row_bytes_ = 0;
  std::size_t batch_rows_ = 0;
};

}  // namespace tenon
