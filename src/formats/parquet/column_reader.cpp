#include "formats/parquet/column_reader.hpp"

#include <parquet/metadata.h>
#include <parquet/schema.h>

#include "formats/parquet/page_nulls.hpp"
#include "formats/parquet/page_values.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

using PageEncoding = parquet::Encoding;

/// Decoding values one by one is faster than decoding all and gathering if fewer than one in this many are selected.
constexpr std::size_t kMinSparseStride = 5;

class PageColumnReader final : public ColumnReader {
 public:
  PageColumnReader(ChunkPageReader pages, const parquet::ColumnDescriptor& column, const DataType& type)
      : pages_(std::move(pages)), type_(type), column_(column), values_(column, type) {}

  std::size_t prepare_rows(std::size_t max_row_count) override {
    while (next_row_ == page_row_count_) start_next_page();
    return std::min(max_row_count, page_row_count_ - next_row_);
  }

  DictionaryPtr get_dictionary() override {
    if (!values_.has_codes()) return nullptr;
    values_.load_dictionary(pages_);
    return values_.get_dictionary()->front().size > 0 ? values_.get_dictionary() : nullptr;
  }

  std::size_t get_pending_bytes() const override {
    const bool needs_dictionary = values_.has_codes() && !values_.get_dictionary();
    return is_page_pending_ ? stored_page_size_ + (needs_dictionary ? pages_.get_dictionary_size() : 0) : 0;
  }

  void load_pages() override {
    if (is_page_pending_) load_page();
  }

  Vector read(std::size_t row_count, RowSubset rows) override {
    load_pages();
    const std::size_t first_row = std::exchange(next_row_, next_row_ + row_count);
    const std::size_t first_value = nulls_.count_values_before(first_row);
    const std::size_t value_count = nulls_.count_values_before(next_row_) - first_value;
    if (value_count == 0) return Vector::make_null(type_, rows ? rows->size() : row_count);
    // The decoder catches up with the rows that were skipped.
    values_.skip_values(first_value - values_.get_position());
    if (rows && rows->size() * kMinSparseStride < row_count)
      return value_count == row_count ? values_.read_values_at(*rows) : read_nullable_rows(first_row, *rows);
    Vector result = values_.read_values(value_count);
    if (value_count < row_count)
      result = insert_nulls(std::move(result), nulls_.get_validity(first_row, row_count), row_count);
    return rows ? take(result, *rows) : result;
  }

  void skip(std::size_t row_count) override { next_row_ += row_count; }

 private:
  void start_next_page() {
    if (is_page_pending_) pages_.skip_page();
    const std::optional<PageHeader> header = pages_.peek_data_page();
    if (!header) throw_corrupt_file("a column has fewer rows than its row group");
    is_page_pending_ = true;
    // The old page is released before the new one is allocated.
    values_.reset(*header);
    stored_page_size_ = header->compressed_size;
    page_row_count_ = header->value_count;
    next_row_ = 0;
  }

  void load_page() {
    values_.load_dictionary(pages_);
    const Page page = pages_.read_data_page();
    is_page_pending_ = false;
    const PageSections sections = split_page(page, column_);
    if (column_.max_definition_level() > 0) nulls_ = PageNulls(sections.definition_levels, page_row_count_);
    if (nulls_.count_values_before(page_row_count_) > 0) values_.start_values(page.header, sections.values);
  }

  Vector read_nullable_rows(std::size_t first_row, RowIndices rows) {
    const Buffer validity(rows.size());
    const SelectionVector positions = nulls_.find_values(first_row, rows, validity.as<std::uint8_t>());
    if (positions.empty()) return Vector::make_null(type_, rows.size());
    Vector values = values_.read_values_at(positions);
    return positions.size() == rows.size() ? values : insert_nulls(std::move(values), validity, rows.size());
  }

  ChunkPageReader pages_;
  DataType type_;
  const parquet::ColumnDescriptor& column_;
  PageValues values_;

  // The current page.
  /// Only its header has been read.
  bool is_page_pending_ = false;
  std::size_t stored_page_size_ = 0;
  std::size_t page_row_count_ = 0;
  std::size_t next_row_ = 0;
  PageNulls nulls_;
};

}  // namespace

std::size_t BufferedColumnReader::prepare_rows(std::size_t max_row_count) {
  while (decoded_.size == 0) {
    // The old rows are released before the new ones are allocated.
    decoded_ = {};
    decoded_ = decode_rows(max_row_count);
  }
  return std::min(max_row_count, decoded_.size);
}

Vector BufferedColumnReader::read(std::size_t row_count, RowSubset rows) {
  const Vector values = row_count == decoded_.size ? decoded_ : decoded_.slice(0, row_count);
  skip(row_count);
  return rows ? take(values, *rows) : values;
}

void BufferedColumnReader::skip(std::size_t row_count) {
  decoded_ = row_count == decoded_.size ? Vector{} : decoded_.slice(row_count, decoded_.size - row_count);
}

bool has_common_encodings(const parquet::ColumnDescriptor& column, const parquet::ColumnChunkMetaData& chunk) {
  const auto is_listed = [&](PageEncoding::type encoding) {
    return std::ranges::count(chunk.encodings(), encoding) > 0;
  };
  const auto is_common = [&](PageEncoding::type encoding) {
    // parquet-mr lists BIT_PACKED for levels that it does not write.
    return encoding == PageEncoding::PLAIN || encoding == PageEncoding::RLE ||
           PageHeader::is_dictionary_encoding(encoding) ||
           (encoding == PageEncoding::BIT_PACKED &&
            (is_listed(PageEncoding::RLE) || column.max_definition_level() == 0));
  };
  return std::ranges::all_of(chunk.encodings(), is_common);
}

std::unique_ptr<ColumnReader> make_page_column_reader(ChunkPageReader pages, const parquet::ColumnDescriptor& column,
                                                      const DataType& type) {
  return std::make_unique<PageColumnReader>(std::move(pages), column, type);
}

}  // namespace tenon
