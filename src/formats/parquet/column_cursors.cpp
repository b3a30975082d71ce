#include "formats/parquet/column_cursors.hpp"

#include <parquet/metadata.h>

#include "catalog/scan_batches.hpp"
#include "formats/bounded_batches.hpp"
#include "formats/file_metadata.hpp"
#include "formats/parquet/array_column_reader.hpp"
#include "runtime/parallel.hpp"

namespace tenon {
namespace {

/// Estimates the memory that Arrow and from_arrow need to decode all of `chunk`. Arrow copies each string, even from a
/// dictionary.
std::size_t estimate_arrow_bytes(const parquet::ColumnChunkMetaData& chunk, const ChunkPageReader& pages) {
  // Two levels, and an offset or a validity byte.
  constexpr std::size_t kLevelBytes = 8;
  const bool is_byte_array =
      chunk.type() == parquet::Type::BYTE_ARRAY || chunk.type() == parquet::Type::FIXED_LEN_BYTE_ARRAY;
  std::size_t value_bytes = kLevelBytes + (is_byte_array ? sizeof(StringView) : sizeof(std::int64_t));
  if (!is_byte_array) return to_bounded_size(chunk.num_values()) * value_bytes;
  if (std::ranges::any_of(chunk.encodings(), PageHeader::is_dictionary_encoding)) {
    if (const std::optional<PageHeader> dictionary = pages.find_dictionary_header())
      value_bytes += dictionary->uncompressed_size / std::max<std::size_t>(dictionary->value_count, 1);
  }
  return to_bounded_size(chunk.num_values()) * value_bytes + to_bounded_size(chunk.total_uncompressed_size());
}

}  // namespace

ColumnCursors::ColumnCursors(const RowGroupReader& reader, const parquet::RowGroupMetaData& row_group,
                             const PageSource& source, RowRange rows)
    : reader_(reader),
      spec_(reader.get_spec()),
      row_group_(row_group),
      source_(source),
      rows_(rows),
      cursors_(spec_.mappings.size()) {
  std::size_t fixed_row_bytes = 0;
  for (const ColumnMapping& mapping : spec_.mappings) fixed_row_bytes += get_byte_width(mapping.type);
  batch_rows_ = get_scan_batch_rows(fixed_row_bytes, spec_.settings);
  add_row_bytes(fixed_row_bytes);
}

std::size_t ColumnCursors::prepare_rows(std::span<const std::size_t> columns, RowRange rows) {
  for (const std::size_t column : columns) seek(column, rows.begin);
  std::size_t row_count = std::min(rows.end - rows.begin, batch_rows_);
  // The pages of the native readers decide where the batch ends, and Arrow then decodes exactly those rows.
  for (const bool is_native : {true, false}) {
    for (const std::size_t column : columns) {
      const Cursor& cursor = cursors_[column];
      if (cursor.reader && cursor.is_native == is_native) row_count = cursor.reader->prepare_rows(row_count);
    }
  }
  return row_count;
}

void ColumnCursors::load_pages(std::span<const std::size_t> columns) {
  // Decompressing this takes some hundred times as long as posting the tasks.
  constexpr std::size_t kMinParallelBytes = 512 << 10;
  if (spec_.settings.thread_count == 1 || spec_.has_large_tasks()) return;
  std::vector<ColumnReader*> readers;
  std::size_t byte_count = 0;
  for (const std::size_t column : columns) {
    ColumnReader* reader = cursors_[column].reader.get();
    if (!reader || reader->get_pending_bytes() == 0) continue;
    readers.push_back(reader);
    byte_count += reader->get_pending_bytes();
  }
  if (byte_count < kMinParallelBytes) return;
  parallel_for(spec_.settings.thread_count, readers.size(), [&](std::size_t i) { readers[i]->load_pages(); });
}

DictionaryPtr ColumnCursors::get_dictionary(std::size_t column) {
  const ColumnMapping& mapping = spec_.mappings[column];
  const bool is_converted = mapping.decoded_type != mapping.type || mapping.rebase_mode != RebaseMode::Corrected;
  return cursors_[column].reader && !is_converted ? cursors_[column].reader->get_dictionary() : nullptr;
}

Vector ColumnCursors::read(std::size_t column, std::size_t row_count, RowSubset rows) {
  Cursor& cursor = cursors_[column];
  const ColumnMapping& mapping = spec_.mappings[column];
  const std::size_t file_row =
      reader_.get_first_file_row() + std::exchange(cursor.next_row, cursor.next_row + row_count);
  if (spec_.column_indices[column] == spec_.positions.row_index_column)
    return make_row_indices(file_row, row_count, rows);
  if (column == spec_.indexed_metadata_column)
    return add_row_indices(spec_.partition_values.at(column), make_row_indices(file_row, row_count, rows));
  if (cursor.reader) return convert_values(cursor.reader->read(row_count, rows), mapping, spec_.settings);
  const std::size_t size = rows ? rows->size() : row_count;
  const auto partition = spec_.partition_values.find(column);
  return partition == spec_.partition_values.end() ? Vector::make_null(mapping.type, size)
                                                   : partition->second.repeat_row(0, size);
}

void ColumnCursors::seek(std::size_t column, std::size_t row) {
  Cursor& cursor = cursors_[column];
  if (!spec_.mappings[column].field) {
    cursor.next_row = row;
    return;
  }
  // Arrow decodes the rows that it skips, so it starts again at a later page if that saves a batch.
  const auto is_far = [&](std::size_t target_row) { return target_row >= cursor.next_row + batch_rows_; };
  if (!cursor.reader ||
      (!cursor.is_native && is_far(row) && is_far(reader_.get_layout(column, source_).get_seek_row(row))))
    open_column(column, row);
  while (cursor.next_row < row) {
    const std::size_t row_count = cursor.reader->prepare_rows(std::min(row - cursor.next_row, batch_rows_));
    cursor.reader->skip(row_count);
    cursor.next_row += row_count;
  }
}

void ColumnCursors::open_column(std::size_t column, std::size_t row) {
  const ColumnMapping& mapping = spec_.mappings[column];
  Cursor& cursor = cursors_[column];
  const bool is_reopened = std::exchange(cursor.reader, nullptr) != nullptr;
  const bool is_partial = rows_.begin > 0 || rows_.end < reader_.get_row_count() || row >= batch_rows_;
  const ColumnLayout* layout = is_partial ? &reader_.get_layout(column, source_) : nullptr;
  cursor.next_row = layout ? layout->get_seek_row(row) : 0;
  cursor.is_native = spec_.is_decoded_natively(mapping, row_group_);
  std::vector<ChunkPageReader> leaf_pages;
  for (const int leaf_index : mapping.leaf_indices) {
    const auto chunk = row_group_.ColumnChunk(leaf_index);
    leaf_pages.emplace_back(source_, *chunk,
                            layout ? layout->get_page_range(leaf_pages.size(), row, rows_.end) : std::nullopt);
    if (!cursor.is_native && !is_reopened)
      add_row_bytes(estimate_arrow_bytes(*chunk, leaf_pages.back()) / reader_.get_row_count());
  }
  if (cursor.is_native || spec_.is_simple_array(mapping, row_group_)) {
    const auto make_reader = cursor.is_native ? make_page_column_reader : make_array_column_reader;
    cursor.reader = make_reader(std::move(leaf_pages[0]), *spec_.metadata->schema()->Column(mapping.leaf_indices[0]),
                                mapping.decoded_type);
    return;
  }
  if (!arrow_reader_) arrow_reader_.emplace(spec_.metadata, reader_.get_row_group_index());
  cursor.reader = arrow_reader_->open_column(mapping.leaf_indices, std::move(leaf_pages), mapping.decoded_type);
}

void ColumnCursors::add_row_bytes(std::size_t byte_count) {
  row_bytes_ += byte_count;
  batch_rows_ = limit_batch_rows(batch_rows_, row_bytes_, spec_.settings);
}

}  // namespace tenon
