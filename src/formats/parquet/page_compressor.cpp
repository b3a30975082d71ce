#include "formats/parquet/page_compressor.hpp"

#include "common/arrow_status.hpp"
#include "formats/parquet/snappy_encoder.hpp"

namespace tenon {

PageCompressor::PageCompressor(arrow::util::Codec* codec, const LeafFormat& format)
    : codec_(codec),
      width_(format.physical == LeafFormat::PhysicalFormat::ByteArray ? 0 : std::max<std::size_t>(format.width, 1)) {}

PaddedBytes PageCompressor::compress_with_codec(std::string_view bytes) const {
  const auto size = static_cast<std::int64_t>(bytes.size());
  const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
  const std::int64_t capacity = codec_->MaxCompressedLen(size, data);
  const Buffer compressed(static_cast<std::size_t>(capacity));
  const std::int64_t compressed_size = unwrap(codec_->Compress(size, data, capacity, compressed.as<std::uint8_t>()));
  return {{compressed.as<char>(), static_cast<std::size_t>(compressed_size)}, compressed};
}

EncodedPage PageCompressor::compress(const EncodedPage& page) {
  // Snappy compresses blocks of this size independently, so one block predicts the ratio of the page.
  constexpr std::size_t kSampleBytes = 64 << 10;
  constexpr double kMaxSizeRatio = 1.15;
  if (!codec_) return page;
  const std::string_view bytes(page.bytes.as<char>(), page.size);
  PaddedBytes compressed;
  if (codec_->compression_type() == arrow::Compression::SNAPPY && page.plain_values_offset &&
      uses_delta_matching_.value_or(page.size > kSampleBytes)) {
    compressed = compress_snappy_adjacent(bytes, *page.plain_values_offset, width_);
    if (!uses_delta_matching_) {
      const double codec_ratio =
          static_cast<double>(compress_with_codec(bytes.substr(page.size - kSampleBytes)).bytes.size()) / kSampleBytes;
      uses_delta_matching_ =
          static_cast<double>(compressed.bytes.size()) <= kMaxSizeRatio * codec_ratio * static_cast<double>(page.size);
    }
  }
  if (!page.plain_values_offset || !uses_delta_matching_.value_or(false)) compressed = compress_with_codec(bytes);
  return {compressed.buffer, compressed.bytes.size(), page.value_count};
}

}  // namespace tenon
