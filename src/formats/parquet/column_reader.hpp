#pragma once

#include "catalog/row_filter.hpp"
#include "formats/parquet/page_reader.hpp"

namespace parquet {
class ColumnChunkMetaData;
class ColumnDescriptor;
}  // namespace parquet

namespace tenon {

/// Reads one column of a row group, from first row to last.
class ColumnReader {
 public:
  virtual ~ColumnReader() = default;

  /// Returns the maximum `row_count` of the next read or skip: from 1 to `max_row_count`, which must not exceed the
  /// number of unread rows.
  virtual std::size_t prepare_rows(std::size_t max_row_count) = 0;
  /// Returns the dictionary that the prepared rows refer to, or null.
  virtual DictionaryPtr get_dictionary() { return nullptr; }
  /// Returns the compressed size of the pages that the prepared rows need, and that load_pages has not read.
  virtual std::size_t get_pending_bytes() const { return 0; }
  /// Does the reading and decompressing that the next `read` would. Several columns may do so at once.
  virtual void load_pages() {}
  /// Advances by `row_count` rows, and returns those of them that are in `rows`.
  virtual Vector read(std::size_t row_count, RowSubset rows) = 0;
  virtual void skip(std::size_t row_count) = 0;
};

/// A reader that decodes the rows that it skips too.
class BufferedColumnReader : public ColumnReader {
 public:
  std::size_t prepare_rows(std::size_t max_row_count) final;
  Vector read(std::size_t row_count, RowSubset rows) final;
  void skip(std::size_t row_count) final;

 private:
  /// Returns any number of the next rows, even none. Throws if the column has ended.
  virtual Vector decode_rows(std::size_t preferred_row_count) = 0;

  Vector decoded_{};
};

bool has_common_encodings(const parquet::ColumnDescriptor& column, const parquet::ColumnChunkMetaData& chunk);
/// Requires has_plain_values and has_common_encodings. Decodes pages directly into vectors, whose strings reference the
/// page or the dictionary. Of a page whose rows are all skipped, it reads only the header.
std::unique_ptr<ColumnReader> make_page_column_reader(ChunkPageReader pages, const parquet::ColumnDescriptor& column,
                                                      const DataType& type);

}  // namespace tenon
