#include "filesystem/text_compression.hpp"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <libdeflate.h>
#include <zstd.h>

#include <bit>

#include "common/arrow_status.hpp"
#include "common/errors.hpp"
#include "common/string_view.hpp"
#include "common/strings.hpp"
#include "vector/arrow_memory.hpp"
#include "vector/buffer.hpp"

namespace tenon {
namespace {

/// Returns a copy of the first `size` bytes of `output`, which has the codec's worst-case size.
PaddedBytes shrink_to_fit(const char* output, std::size_t size) {
  const Buffer buffer(size);
  std::copy_n(output, size, buffer.as<char>());
  return {.bytes = {buffer.as<char>(), size}, .buffer = buffer};
}

/// The arguments select the gzip or the zlib container.
template <auto GetBound, auto Compress>
PaddedBytes compress_deflate(std::string_view text) {
  constexpr int kLevel = 6;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(kLevel), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  const TypedBuffer<char> output(GetBound(compressor.get(), text.size()));
  return shrink_to_fit(output.data(),
                       Compress(compressor.get(), text.data(), text.size(), output.data(), output.size()));
}

/// Arrow's codec cannot write the checksum of the content.
PaddedBytes compress_zstd_frame(std::string_view bytes) {
  constexpr int kLevel = 1;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const TypedBuffer<char> output(ZSTD_compressBound(bytes.size()));
  const std::size_t size = ZSTD_compress2(context.get(), output.data(), output.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size)) throw_error("INTERNAL_ERROR", "Zstandard compression failed: {}.", ZSTD_getErrorName(size));
  return shrink_to_fit(output.data(), size);
}

PaddedBytes compress_bzip2(std::string_view text) {
  const auto codec = unwrap(arrow::util::Codec::Create(arrow::Compression::BZ2));
  const auto output = unwrap(arrow::io::BufferOutputStream::Create(std::ssize(text), get_arrow_memory_pool()));
  const auto stream = unwrap(arrow::io::CompressedOutputStream::Make(codec.get(), output, get_arrow_memory_pool()));
  check_arrow_status(stream->Write(text));
  check_arrow_status(stream->Close());
  const std::shared_ptr<arrow::Buffer> compressed = unwrap(output->Finish());
  return shrink_to_fit(compressed->data_as<char>(), static_cast<std::size_t>(compressed->size()));
}

/// Hadoop's block format: the original size and the compressed size, in big-endian order, before each block.
template <arrow::Compression::type Type>
PaddedBytes compress_hadoop_blocks(std::string_view text) {
  // A compressed block must fit in the reader's buffer of 256 KiB.
  constexpr std::size_t kBlockSize = 192 << 10;
  constexpr std::size_t kSizeWidth = sizeof(std::uint32_t);
  const auto codec = unwrap(arrow::util::Codec::Create(Type));
  TrackedVector<char> output;
  for (std::size_t offset = 0; offset < text.size(); offset += kBlockSize) {
    const auto* block = reinterpret_cast<const std::uint8_t*>(text.data() + offset);
    const auto size = static_cast<std::int64_t>(std::min(kBlockSize, text.size() - offset));
    const std::int64_t capacity = codec->MaxCompressedLen(size, block);
    const std::size_t header_offset = output.size();
    const std::size_t data_offset = header_offset + 2 * kSizeWidth;
    output.resize(data_offset + static_cast<std::size_t>(capacity));
    const std::int64_t compressed_size =
        unwrap(codec->Compress(size, block, capacity, reinterpret_cast<std::uint8_t*>(&output[data_offset])));
    store(&output[header_offset], std::byteswap(static_cast<std::uint32_t>(size)));
    store(&output[header_offset + kSizeWidth], std::byteswap(static_cast<std::uint32_t>(compressed_size)));
    output.resize(data_offset + static_cast<std::size_t>(compressed_size));
  }
  return shrink_to_fit(output.data(), output.size());
}

struct TextCodec {
  std::string_view name;
  std::string_view hadoop_class;
  std::string_view suffix;
  /// Null for no compression.
  PaddedBytes (*compress)(std::string_view text);
};

constexpr auto kCompressGzip = compress_deflate<libdeflate_gzip_compress_bound, libdeflate_gzip_compress>;
constexpr auto kCompressZlib = compress_deflate<libdeflate_zlib_compress_bound, libdeflate_zlib_compress>;

constexpr TextCodec kTextCodecs[] = {
    {"", "", "", nullptr},
    {"none", "", "", nullptr},
    {"uncompressed", "", "", nullptr},
    {"gzip", "org.apache.hadoop.io.compress.GzipCodec", ".gz", kCompressGzip},
    {"deflate", "org.apache.hadoop.io.compress.DeflateCodec", ".deflate", kCompressZlib},
    {"deflate", "org.apache.hadoop.io.compress.DefaultCodec", ".deflate", kCompressZlib},
    {"zstd", "org.apache.hadoop.io.compress.ZStandardCodec", ".zst", compress_zstd_frame},
    {"bzip2", "org.apache.hadoop.io.compress.BZip2Codec", ".bz2", compress_bzip2},
    {"snappy", "org.apache.hadoop.io.compress.SnappyCodec", ".snappy",
     compress_hadoop_blocks<arrow::Compression::SNAPPY>},
    {"lz4", "org.apache.hadoop.io.compress.Lz4Codec", ".lz4", compress_hadoop_blocks<arrow::Compression::LZ4>},
};

const TextCodec& get_text_codec(std::string_view name) {
  for (const TextCodec& codec : kTextCodecs) {
    if (equals_ignoring_case(name, codec.name) || equals_ignoring_case(name, codec.hadoop_class)) return codec;
  }
  throw_error("CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION",
              "Text cannot be compressed with '{}'. Use none, gzip, zstd, bzip2, deflate, snappy or lz4.",
              truncate_for_message(name));
}

}  // namespace

std::string_view get_text_codec_suffix(std::string_view codec_name) { return get_text_codec(codec_name).suffix; }

PaddedBytes compress_text_block(std::string_view text, std::string_view codec_name) {
  return get_text_codec(codec_name).compress(text);
}

}  // namespace tenon
