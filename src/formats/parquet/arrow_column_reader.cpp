#include "formats/parquet/arrow_column_reader.hpp"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>

#include "common/arrow_status.hpp"
#include "formats/arrow/convert.hpp"
#include "formats/parquet/file_schema.hpp"
#include "formats/parquet/rle.hpp"
#include "vector/arrow_memory.hpp"

namespace tenon {
namespace {

class PageReaderAdapter final : public parquet::PageReader {
 public:
  explicit PageReaderAdapter(ChunkPageReader pages) : pages_(std::move(pages)) {}

  std::shared_ptr<parquet::Page> NextPage() override {
    const std::optional<Page> page = pages_.read_page();
    if (!page) return nullptr;
    const auto& [header, contents] = *page;
    const auto buffer = make_arrow_buffer(contents.bytes.data(), contents.bytes.size(), contents.buffer.owner());
    const auto value_count = static_cast<std::int32_t>(header.value_count);
    if (header.type == parquet::PageType::DICTIONARY_PAGE)
      return std::make_shared<parquet::DictionaryPage>(buffer, value_count, header.encoding);
    if (header.type == parquet::PageType::DATA_PAGE) {
      return std::make_shared<parquet::DataPageV1>(buffer, value_count, header.encoding,
                                                   header.definition_level_encoding, header.repetition_level_encoding,
                                                   buffer->size());
    }
    return std::make_shared<parquet::DataPageV2>(
        buffer, value_count, static_cast<std::int32_t>(header.null_count), static_cast<std::int32_t>(header.row_count),
        header.encoding, static_cast<std::int32_t>(header.definition_levels_size),
        static_cast<std::int32_t>(header.repetition_levels_size), buffer->size());
  }

  void set_max_page_header_size(std::uint32_t /*size*/) override {}

 private:
  ChunkPageReader pages_;
};

class RowGroupAdapter final : public parquet::RowGroupReader::Contents {
 public:
  RowGroupAdapter(std::unique_ptr<parquet::RowGroupMetaData> metadata, std::map<int, ChunkPageReader>& pages)
      : metadata_(std::move(metadata)), pages_(pages) {}

  std::unique_ptr<parquet::PageReader> GetColumnPageReader(int leaf_index) override {
    return std::make_unique<PageReaderAdapter>(std::move(pages_.at(leaf_index)));
  }

  const parquet::RowGroupMetaData* metadata() const override { return metadata_.get(); }
  const parquet::ReaderProperties* properties() const override { return &properties_; }

 private:
  std::unique_ptr<parquet::RowGroupMetaData> metadata_;
  std::map<int, ChunkPageReader>& pages_;
  parquet::ReaderProperties properties_;
};

class FileAdapter final : public parquet::ParquetFileReader::Contents {
 public:
  FileAdapter(std::shared_ptr<parquet::FileMetaData> metadata, std::map<int, ChunkPageReader>& pages)
      : metadata_(std::move(metadata)), pages_(pages) {}

  std::shared_ptr<parquet::RowGroupReader> GetRowGroup(int index) override {
    return std::make_shared<parquet::RowGroupReader>(
        std::make_unique<RowGroupAdapter>(metadata_->RowGroup(index), pages_));
  }

  std::shared_ptr<parquet::FileMetaData> metadata() const override { return metadata_; }
  void Close() override {}
  std::shared_ptr<parquet::PageIndexReader> GetPageIndexReader() override { return nullptr; }
  parquet::BloomFilterReader& GetBloomFilterReader() override {
    throw_error("INTERNAL_ERROR", "Parquet Bloom filters are not read.");
  }

 private:
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::map<int, ChunkPageReader>& pages_;
};

class ArrowColumnReader final : public BufferedColumnReader {
 public:
  ArrowColumnReader(parquet::arrow::FileReader& file, std::unique_ptr<arrow::RecordBatchReader> batches, DataType type)
      : file_(file), batches_(std::move(batches)), type_(std::move(type)) {}

 private:
  Vector decode_rows(std::size_t preferred_row_count) override {
    file_.set_batch_size(static_cast<std::int64_t>(preferred_row_count));
    const std::shared_ptr<arrow::RecordBatch> batch = unwrap(batches_->Next());
    if (!batch) throw_corrupt_file("a column has fewer rows than its row group");
    check_arrow_status(batch->Validate());
    return from_arrow(batch->column_data(0), type_);
  }

  parquet::arrow::FileReader& file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  DataType type_;
};

}  // namespace

ArrowRowGroupReader::ArrowRowGroupReader(std::shared_ptr<parquet::FileMetaData> metadata, int row_group_index)
    : row_group_index_(row_group_index) {
  auto reader = std::make_unique<parquet::ParquetFileReader>();
  reader->Open(std::make_unique<FileAdapter>(std::move(metadata), pending_pages_));
  file_ = unwrap(parquet::arrow::FileReader::Make(get_arrow_memory_pool(), std::move(reader), get_arrow_properties()));
}

ArrowRowGroupReader::~ArrowRowGroupReader() = default;

std::unique_ptr<ColumnReader> ArrowRowGroupReader::open_column(const std::vector<int>& leaf_indices,
                                                               std::vector<ChunkPageReader> leaf_pages,
                                                               const DataType& type) {
  pending_pages_.clear();
  for (std::size_t i = 0; i < leaf_indices.size(); ++i)
    pending_pages_.emplace(leaf_indices[i], std::move(leaf_pages[i]));
  // Arrow takes the page readers during this call.
  auto batches = unwrap(file_->GetRecordBatchReader({row_group_index_}, leaf_indices));
  return std::make_unique<ArrowColumnReader>(*file_, std::move(batches), type);
}

}  // namespace tenon
