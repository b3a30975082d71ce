#include "formats/parquet/statistics.hpp"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/io/memory.h>
#include <parquet/bloom_filter.h>
#include <parquet/page_index.h>
#include <parquet/properties.h>
#include <parquet/statistics.h>

#include <ranges>

#include "common/arrow_status.hpp"
#include "formats/parquet/page_locations.hpp"
#include "formats/parquet/plain_decoder.hpp"

namespace tenon {
namespace {

using TimeUnit = parquet::LogicalType::TimeUnit;

constexpr std::int64_t kTimeUnitRatio = 1000;

/// Returns whether the bounds in the file order the values as Spark orders those of `mapping.type`.
bool has_usable_bounds(const parquet::FileMetaData& metadata, const parquet::ColumnDescriptor& column,
                       const ColumnMapping& mapping) {
  if (mapping.decoded_type != mapping.type || mapping.rebase_mode != RebaseMode::Corrected ||
      !mapping.type.collation().empty())
    return false;
  switch (column.physical_type()) {
    case parquet::Type::BOOLEAN:
    case parquet::Type::INT96: return false;
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      // Older writers compared the bytes of a decimal as if they were a string.
      if (column.column_order().get_order() != parquet::ColumnOrder::TYPE_DEFINED_ORDER ||
          metadata.writer_version().application_ == "parquet-cpp")
        return false;
      break;
    default: break;
  }
  return has_plain_values(column, mapping.type) ||
         (column.logical_type()->is_timestamp() && is_timestamp(mapping.type));
}

/// Converts bounds in milliseconds or nanoseconds to microseconds.
std::optional<Vector> scale_timestamp_bounds(const Vector& bounds, TimeUnit::unit unit) {
  const TypedBuffer<std::int64_t> micros(2);
  for (std::size_t i = 0; i < 2; ++i) {
    const std::int64_t value = bounds.at<std::int64_t>(i);
    micros[i] = floor_div(value, kTimeUnitRatio) + static_cast<std::int64_t>(i);
    if (unit == TimeUnit::MILLIS && __builtin_mul_overflow(value, kTimeUnitRatio, &micros[i])) return std::nullopt;
  }
  return Vector::make_flat(bounds.type, micros);
}

std::uint64_t hash_for_bloom_filter(const parquet::BloomFilter& bloom_filter, parquet::Type::type physical_type,
                                    const Vector& values, std::size_t row) {
  if (physical_type == parquet::Type::BYTE_ARRAY) return bloom_filter.Hash(values.get_string(row));
  const auto value = static_cast<std::int64_t>(values.get_integer(row));
  return physical_type == parquet::Type::INT32 ? bloom_filter.Hash(static_cast<std::int32_t>(value))
                                               : bloom_filter.Hash(value);
}

}  // namespace

ChunkStatistics::ChunkStatistics(const parquet::FileMetaData& metadata, const parquet::RowGroupMetaData& row_group,
                                 const ColumnMapping& mapping)
    : mapping_(mapping), totals_{.row_count = static_cast<std::size_t>(row_group.num_rows())} {
  if (mapping.error) return;
  if (!mapping.field) totals_.null_count = totals_.row_count;
  if (!mapping.field || !mapping.field->is_leaf() || mapping.decoded_type == TypeId::Null) return;
  column_ = metadata.schema()->Column(mapping.field->column_index);
  chunk_ = row_group.ColumnChunk(mapping.field->column_index);
  if (column_->max_definition_level() == 0) totals_.null_count = 0;
  const std::shared_ptr<parquet::Statistics> statistics = chunk_->statistics();
  if (!statistics) return;
  if (statistics->HasNullCount() && statistics->null_count() >= 0 && statistics->null_count() <= row_group.num_rows())
    totals_.null_count = static_cast<std::size_t>(statistics->null_count());
  if (!statistics->HasMinMax() || !has_usable_bounds(metadata, *column_, mapping)) return;
  totals_.min_max = decode_bounds(statistics->EncodeMin(), statistics->EncodeMax());
  // Writers truncate only byte arrays, and older ones do not say so.
  const bool is_exact_by_default = !is_string_or_binary(mapping.type);
  totals_.is_exact = totals_.min_max && !is_floating(mapping.type) && has_plain_values(*column_, mapping.type) &&
                     statistics->is_min_value_exact().value_or(is_exact_by_default) &&
                     statistics->is_max_value_exact().value_or(is_exact_by_default);
}

std::optional<Vector> ChunkStatistics::decode_bounds(std::string_view min, std::string_view max) const {
  PlainDecoder decoder(*column_, mapping_.type);
  const Buffer buffer(2 * sizeof(std::uint32_t) + min.size() + max.size());
  char* end = buffer.as<char>();
  for (const std::string_view bound : {min, max}) {
    if (decoder.get_encoded_width() == 0) {
      store(std::exchange(end, end + sizeof(std::uint32_t)), static_cast<std::uint32_t>(bound.size()));
    } else if (bound.size() != decoder.get_encoded_width()) {
      return std::nullopt;
    }
    end = std::ranges::copy(bound, end).out;
  }
  decoder.set_input({.bytes = {buffer.as<char>(), end}, .buffer = buffer});
  Vector bounds = decoder.decode(2);
  if (!are_valid_bounds(bounds)) return std::nullopt;
  if (has_plain_values(*column_, mapping_.type)) return bounds;
  return scale_timestamp_bounds(
      bounds, static_cast<const parquet::TimestampLogicalType&>(*column_->logical_type()).time_unit());
}

bool ChunkStatistics::may_pass_bloom_filter(const ColumnFilter& filter, const PageSource& source) const {
  // With more values, one of them is likely to be a false positive.
  constexpr std::size_t kMaxValueCount = 256;
  if (!filter.is_equality() || filter.accepts_null || filter.value.size > kMaxValueCount || !totals_.min_max ||
      !has_plain_values(*column_, mapping_.type))
    return true;
  // Equal floating-point values can have different bits.
  const parquet::Type::type physical_type = column_->physical_type();
  if (is_floating(mapping_.type) || physical_type == parquet::Type::FIXED_LEN_BYTE_ARRAY) return true;
  const std::int64_t offset = chunk_->bloom_filter_offset().value_or(0);
  const auto remaining_size = static_cast<std::int64_t>(source.size) - std::max<std::int64_t>(offset, 0);
  const std::optional<std::int64_t> length = chunk_->bloom_filter_length();
  if (offset <= 0 || remaining_size <= 0 || length > std::min(remaining_size, chunk_->total_compressed_size()))
    return true;
  // Only old writers omit the length.
  const std::optional<PaddedBytes> encoded = length ? read_checked_metadata(source, offset, *length) : std::nullopt;
  if (length && !encoded) return true;
  try {
    const std::shared_ptr<arrow::io::InputStream> stream =
        encoded ? std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(encoded->bytes))
                : unwrap(arrow::io::RandomAccessFile::GetStream(source.input, offset, remaining_size));
    const auto bloom_filter =
        parquet::BlockSplitBloomFilter::Deserialize(parquet::default_reader_properties(), stream.get(), length);
    return std::ranges::any_of(std::views::iota(std::size_t{0}, filter.value.size), [&](std::size_t row) {
      return bloom_filter.FindHash(hash_for_bloom_filter(bloom_filter, physical_type, filter.value, row));
    });
  } catch (const parquet::ParquetException&) {
    return true;
  }
}

std::vector<RowRange> ChunkStatistics::find_rejected_pages(const ColumnFilter& filter, const PageSource& source) const {
  if (!totals_.min_max || filter.op == ColumnFilter::Operator::IsNotNull) return {};
  // A page of a chunk whose bounds both match is rejected only if it has nothing but NULLs.
  if (filter.matches_entire_range(totals_.min_max->slice(0, 1), totals_.min_max->slice(1, 1))) return {};
  const std::unique_ptr<parquet::ColumnIndex> index = read_column_index(source, *chunk_, *column_);
  if (!index) return {};
  const std::vector<PageLocation> pages =
      find_page_locations(source, *chunk_, *column_, totals_.row_count, /*may_read_headers=*/false);
  if (pages.size() != index->null_pages().size() + 1) return {};
  std::vector<RowRange> rejected;
  for (std::size_t i = 0; i + 1 < pages.size(); ++i) {
    ValueStatistics page{.row_count = pages[i + 1].first_row - pages[i].first_row};
    if (index->has_null_counts()) page.null_count = static_cast<std::size_t>(index->null_counts()[i]);
    if (!index->null_pages()[i]) {
      page.min_max = decode_bounds(index->encoded_min_values()[i], index->encoded_max_values()[i]);
    }
    if (!page.may_match(filter)) rejected.push_back({.begin = pages[i].first_row, .end = pages[i + 1].first_row});
  }
  return rejected;
}

}  // namespace tenon
