#include "filesystem/text_decompression.hpp"

#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <bit>

#include "common/arrow_status.hpp"
#include "common/errors.hpp"
#include "common/string_view.hpp"
#include "common/strings.hpp"
#include "vector/arrow_memory.hpp"
#include "vector/buffer.hpp"

namespace tenon {
namespace {

constexpr std::int64_t kReadSize = 256 << 10;

struct Decompression {
  std::string_view name;
  std::string_view suffix;
  /// The first bytes of a stream. Empty if they do not identify the codec.
  std::string_view magic;
  arrow::Compression::type codec;
  bool has_hadoop_blocks = false;
};

/// Of two entries for one name, the first whose magic matches applies.
constexpr Decompression kDecompressions[] = {
    {"gzip", ".gz", "\x1F\x8B\x08", arrow::Compression::GZIP},
    {"gzip", ".gzip", "", arrow::Compression::GZIP},
    // Arrow's GZIP codec also reads the zlib container.
    {"deflate", ".deflate", "", arrow::Compression::GZIP},
    {"zstd", ".zst", "\x28\xB5\x2F\xFD", arrow::Compression::ZSTD},
    {"zstd", ".zstd", "", arrow::Compression::ZSTD},
    {"bzip2", ".bz2", "BZh91AY&SY", arrow::Compression::BZ2},
    {"bzip2", ".bz2", "", arrow::Compression::BZ2},
    {"snappy", ".snappy", "", arrow::Compression::SNAPPY, true},
    {"lz4", ".lz4", "\x04\x22\x4D\x18", arrow::Compression::LZ4_FRAME},
    {"lz4", ".lz4", "", arrow::Compression::LZ4, true},
};

std::string read_magic(arrow::io::RandomAccessFile& file) {
  constexpr std::int64_t kMaxMagicLength = 16;
  return unwrap(file.ReadAt(0, kMaxMagicLength))->ToString();
}

/// Hadoop's block format. A block is its original size and then chunks, each of which is its compressed size and its
/// bytes. The sizes are 32 bits, big-endian.
class HadoopBlockReader {
 public:
  HadoopBlockReader(std::shared_ptr<arrow::io::InputStream> stream, std::shared_ptr<arrow::util::Codec> codec)
      : stream_(std::move(stream)), codec_(std::move(codec)) {}

  std::shared_ptr<arrow::Buffer> operator()() const {
    std::int64_t block_size = 0;
    while (block_size == 0) {
      if (unwrap(stream_->Peek(1)).empty()) return arrow::Buffer::FromString("");
      block_size = read_size();
    }
    const std::shared_ptr<arrow::Buffer> block = unwrap(arrow::AllocateBuffer(block_size, get_arrow_memory_pool()));
    for (std::int64_t offset = 0; offset < block_size;) {
      const std::shared_ptr<arrow::Buffer> chunk = read_bytes(read_size());
      offset +=
          unwrap(codec_->Decompress(chunk->size(), chunk->data(), block_size - offset, block->mutable_data() + offset));
    }
    return block;
  }

 private:
  std::shared_ptr<arrow::Buffer> read_bytes(std::int64_t byte_count) const {
    std::shared_ptr<arrow::Buffer> bytes = unwrap(stream_->Read(byte_count));
    if (bytes->size() < byte_count) throw_error("FAILED_READ_FILE.NO_HINT", "The compressed data is truncated.");
    return bytes;
  }

  std::int64_t read_size() const {
    constexpr std::int64_t kMaxBlockSize = 256 << 20;
    const std::int64_t size = std::byteswap(load<std::uint32_t>(read_bytes(sizeof(std::uint32_t))->data()));
    if (size > kMaxBlockSize) {
      throw_error("FAILED_READ_FILE.NO_HINT",
                  "The file is not in Hadoop's {} format: a block header declares {} bytes.", codec_->name(), size);
    }
    return size;
  }

  std::shared_ptr<arrow::io::InputStream> stream_;
  std::shared_ptr<arrow::util::Codec> codec_;
};

}  // namespace

std::string_view get_compression_from_extension(const std::filesystem::path& path) {
  const auto* found =
      std::ranges::find(kDecompressions, to_ascii_lower(path.extension().string()), &Decompression::suffix);
  return found == std::end(kDecompressions) ? "" : found->name;
}

std::string_view detect_compression(const std::filesystem::path& path, arrow::io::RandomAccessFile& file) {
  if (const std::string_view name = get_compression_from_extension(path); !name.empty()) return name;
  const std::string magic = read_magic(file);
  for (const Decompression& decompression : kDecompressions) {
    if (!decompression.magic.empty() && magic.starts_with(decompression.magic)) return decompression.name;
  }
  return "";
}

BlockReader open_decompressor(const std::shared_ptr<arrow::io::RandomAccessFile>& file, std::string_view compression) {
  const std::int64_t size = unwrap(file->GetSize());
  std::shared_ptr<arrow::io::InputStream> stream = unwrap(arrow::io::RandomAccessFile::GetStream(file, 0, size));
  if (compression.empty()) return [stream] { return unwrap(stream->Read(kReadSize)); };
  const std::string magic = read_magic(*file);
  const Decompression& decompression = *std::ranges::find_if(kDecompressions, [&](const Decompression& candidate) {
    return candidate.name == compression && magic.starts_with(candidate.magic);
  });
  const std::shared_ptr<arrow::util::Codec> codec = unwrap(arrow::util::Codec::Create(decompression.codec));
  if (decompression.has_hadoop_blocks) {
    return HadoopBlockReader(unwrap(arrow::io::BufferedInputStream::Create(kReadSize, get_arrow_memory_pool(), stream)),
                             codec);
  }
  if (size == 0)
    throw_error("FAILED_READ_FILE.NO_HINT", "The file has 0 bytes, which is not valid {} data.", compression);
  stream = unwrap(arrow::io::CompressedInputStream::Make(codec.get(), stream, get_arrow_memory_pool()));
  return [stream, codec] { return unwrap(stream->Read(kReadSize)); };
}

}  // namespace tenon
