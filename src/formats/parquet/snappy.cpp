#include "formats/parquet/snappy.hpp"
#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include "common/simd_dispatch.hpp"
#include "common/string_view.hpp"
#include "formats/parquet/rle.hpp"
#include "types/types.hpp"

namespace tenon {
namespace {

// A numeric column compresses to a few literal bytes and a short copy for each value. The decoder is tuned for that.

constexpr std::size_t kMaxShortElementLength = 16;
static_assert(kMaxSnappyCopyLength <= kPadding);

struct TagInfo {
  std::uint8_t length;
  std::uint16_t offset_mask;
  std::uint16_t offset_base;
};

/// Indexed by the tag byte, whose low two bits are 0 for a literal and otherwise select the size of a copy's offset.
constexpr auto kTagTable = [] {
  struct alignas(8) Aligned : TagInfo {};
  std::array<Aligned, 256> table{};
  for (unsigned tag = 0; tag < table.size(); ++tag) {
    const unsigned kind = tag & 3;
    table[tag].length = static_cast<std::uint8_t>(kind == 1 ? (tag >> 2 & 7) + 4 : (tag >> 2) + 1);
    table[tag].offset_mask = kind == 1 ? 0xFF : kind == 2 ? 0xFFFF : 0;
    table[tag].offset_base = static_cast<std::uint16_t>(kind == 1 ? tag >> 5 << 8 : 0);
  }
  return table;
}();

[[noreturn]] void throw_invalid_snappy() { throw_corrupt_file("a page is not valid Snappy"); }

struct Cursors {
  const char* in;
  char* out;
};

struct PageBounds {
  const char* in_end;
  char* out_begin;
  const char* out_end;
};

[[gnu::noinline]] Cursors decode_element(Cursors cursors, const PageBounds& bounds) {
  const auto [in_end, out_begin, out_end] = bounds;
  const auto tag = static_cast<std::uint8_t>(*cursors.in++);
  const unsigned kind = tag & 3;
  std::size_t length = kTagTable[tag].length;
  const auto consume_integer = [&](std::size_t byte_count) {
    return load<std::uint64_t>(std::exchange(cursors.in, cursors.in + byte_count)) &
           ((std::uint64_t{1} << 8 * byte_count) - 1);
  };
  if (kind == 0 && length > 60) length = consume_integer(length - 60) + 1;
  const std::size_t offset = kind == 0 ? 0 : consume_integer(kind == 3 ? 4 : kind) + kTagTable[tag].offset_base;
  if (std::cmp_greater(length, out_end - cursors.out) || std::cmp_greater(kind == 0 ? length : 0, in_end - cursors.in))
    throw_invalid_snappy();
  if (kind == 0) {
    std::memcpy(cursors.out, cursors.in, length);
    return {cursors.in + length, cursors.out + length};
  }
  if (offset == 0 || std::cmp_greater(offset, cursors.out - out_begin)) throw_invalid_snappy();
  // A copy may overlap its source, which then repeats.
  const char* source = cursors.out - offset;
  if (offset == sizeof(std::uint64_t)) {
    const auto repeated = load<std::uint64_t>(source);
    for (std::size_t i = 0; i < kMaxSnappyCopyLength; i += offset) store(cursors.out + i, repeated);
    return {cursors.in, cursors.out + length};
  }
  const std::size_t stride = std::min(offset, kMaxShortElementLength);
  for (std::size_t copied_count = 0; copied_count < length; copied_count += stride)
    store(cursors.out + copied_count, load<Bytes16>(stride < kMaxShortElementLength ? source : source + copied_count));
  return {cursors.in, cursors.out + length};
}

/// A pair is a literal of 0 to 4 bytes and the element after it. This table describes the pair that would start at each
/// input offset.
struct PairTable {
  /// Not a multiple of 1,024, the period of sequential ids, or every block could end where their runs do.
  static constexpr std::size_t kCapacity = 1920;

  void compute_sizes(const char* bytes, std::size_t count) {
    run_vectorized([in = reinterpret_cast<const std::uint8_t*>(bytes), count, this] {
      std::uint8_t* __restrict out_starts = tag_offsets;
      std::uint8_t* __restrict out_sizes = sizes;
      for (std::size_t i = 0; i < count; ++i) {
        std::uint8_t start = 0;
        std::uint8_t tag = in[i];
        for (std::uint8_t literal_count = 1; literal_count <= 4; ++literal_count) {
          // Bit masks, since the compiler would emit branches for conditional expressions.
          const auto mask = static_cast<std::uint8_t>(-(in[i] == 4 * (literal_count - 1)));
          start |= mask & (literal_count + 1);
          tag ^= mask & (in[i] ^ in[i + literal_count + 1]);
        }
        out_starts[i] = start;
        out_sizes[i] = static_cast<std::uint8_t>(start + (tag & 3) + 1);
      }
    });
  }

  std::uint8_t tag_offsets[kCapacity];
  /// Valid if the element is a copy.
  std::uint8_t sizes[kCapacity];
};

/// Consecutive ids usually differ in one byte. The other bytes stay in a register.
Cursors decode_sequential_ids(Cursors cursors, PageBounds bounds) {
  // One literal byte, and then seven from eight bytes back.
  constexpr std::uint32_t kPair = 0x080D0000;
  if (cursors.out - bounds.out_begin < 8) return cursors;
  const std::uint64_t high_bytes = load<std::uint64_t>(cursors.out - 8) & ~std::uint64_t{0xFF};
  for (; cursors.in < bounds.in_end && cursors.out <= bounds.out_end &&
         (load<std::uint32_t>(cursors.in) & 0xFFFF00FF) == kPair;
       cursors.in += 4, cursors.out += 8)
    store(cursors.out, high_bytes | static_cast<std::uint8_t>(cursors.in[1]));
  return cursors;
}

/// Decodes the pairs that start in the next `byte_count` input bytes. The offset of each pair depends on the previous
/// pair, and the precomputed sizes reduce that dependency to one load a pair.
[[gnu::noinline]] Cursors decode_pairs(Cursors cursors, std::size_t byte_count, const PairTable& pairs,
                                       PageBounds bounds) {
  auto [in, out] = cursors;
  std::size_t position = 0;
  while (position < byte_count && out <= bounds.out_end) {
    const std::size_t start = pairs.tag_offsets[position];
    store(out, load<std::uint32_t>(in + position + 1));
    out += start - (start != 0);
    const char* tag = in + position + start;
    const auto word = load<std::uint32_t>(tag);
    const TagInfo& tag_info = kTagTable[word & 0xFF];
    const std::size_t offset = (word >> 8 & tag_info.offset_mask) + tag_info.offset_base;
    const std::size_t length = tag_info.length;
    if (tag >= bounds.in_end) [[unlikely]] {
      position += start;
    } else if (length <= kMaxShortElementLength && offset >= length &&
               offset <= static_cast<std::size_t>(out - bounds.out_begin)) [[likely]] {
      store(out, load<Bytes16>(out - offset));
      out += length;
      position += pairs.sizes[position];
    } else if ((word & 3) == 0 && length <= kMaxShortElementLength) {
      store(out, load<Bytes16>(tag + 1));
      out += length;
      position += start + length + 1;
    } else {
      const Cursors next = decode_element({tag, out}, bounds);
      position = static_cast<std::size_t>(next.in - in);
      out = next.out;
    }
  }
  return {in + position, out};
}

/// Like decode_pairs, where most pairs are one 64-bit value: its low bytes, and a copy of the high bytes of an earlier
/// value. Each value is stored and loaded whole, since a load of bytes from two recent stores stalls. Adds the number
/// of other elements to `irregular_count`. Every pair must end within the input.
[[gnu::noinline]] Cursors decode_words(Cursors cursors, std::size_t byte_count, const PairTable& pairs,
                                       const PageBounds& bounds, std::size_t& irregular_count) {
  static constexpr std::array<std::uint64_t, 6> kLiteralMasks{0, 0, 0xFF, 0xFFFF, 0xFFFFFF, 0xFFFFFFFF};
  static constexpr std::array<std::uint8_t, 6> kCopyLengths{8, 8, 7, 6, 5, 4};
  const char* const in = cursors.in;
  char* const out = bounds.out_begin;
  const auto out_size = static_cast<std::size_t>(bounds.out_end - out);
  auto written_count = static_cast<std::size_t>(cursors.out - out);
  std::size_t position = 0;
  while (position < byte_count && written_count <= out_size) {
    const std::size_t start = pairs.tag_offsets[position];
    const auto word = load<std::uint32_t>(in + position + start);
    const TagInfo& tag_info = kTagTable[word & 0xFF];
    const std::size_t offset = (word >> 8 & tag_info.offset_mask) + tag_info.offset_base;
    if (tag_info.length == kCopyLengths[start] && offset >= 8 && offset <= written_count) [[likely]] {
      const auto source = load<std::uint64_t>(out + (written_count - offset));
      store(out + written_count, source ^ ((source ^ load<std::uint32_t>(in + position + 1)) & kLiteralMasks[start]));
      written_count += 8;
      position += pairs.sizes[position];
    } else {
      const Cursors next = decode_element({in + position, out + written_count}, bounds);
      position = static_cast<std::size_t>(next.in - in);
      written_count = static_cast<std::size_t>(next.out - out);
      ++irregular_count;
    }
  }
  return {in + position, out + written_count};
}

void decode(const char* in, const char* in_end, char* out, const char* out_end) {
  // decode_words is slower than decode_pairs if an element is irregular more often than once in this many input bytes.
  constexpr std::size_t kMinRegularByteCount = 24;
  constexpr int kBlocksBetweenAttempts = 31;
  constexpr std::ptrdiff_t kMaxPairSize = 8;
  const PageBounds bounds{.in_end = in_end, .out_begin = out, .out_end = out_end};
  PairTable pairs;
  Cursors cursors{in, out};
  int blocks_until_attempt = 0;
  bool was_long_literal = false;
  while (cursors.in < in_end && cursors.out <= out_end) {
    const char* const ids_begin = cursors.in;
    cursors = decode_sequential_ids(cursors, bounds);
    // A long literal or a run of ids is likely to be followed by another.
    const bool is_in_runs = was_long_literal || cursors.in - ids_begin > 32;
    const auto byte_count = static_cast<std::size_t>(
        std::clamp<std::ptrdiff_t>(in_end - cursors.in, 0, is_in_runs ? 32 : PairTable::kCapacity));
    const char* const block_end = cursors.in + byte_count;
    pairs.compute_sizes(cursors.in, byte_count);
    if (blocks_until_attempt > 0 || in_end - block_end < kMaxPairSize) {
      cursors = decode_pairs(cursors, byte_count, pairs, bounds);
      blocks_until_attempt = std::max(blocks_until_attempt - 1, 0);
    } else {
      std::size_t irregular_count = 0;
      cursors = decode_words(cursors, byte_count, pairs, bounds, irregular_count);
      if (irregular_count * kMinRegularByteCount > PairTable::kCapacity) blocks_until_attempt = kBlocksBetweenAttempts;
    }
    was_long_literal = cursors.in - block_end > 256;
  }
  if (cursors.in != in_end || cursors.out != out_end) throw_invalid_snappy();
}

}  // namespace

PaddedBytes decompress_snappy(std::string_view compressed, std::size_t prefix_size) {
  if (prefix_size > compressed.size()) throw_invalid_snappy();
  std::string_view remaining = compressed.substr(prefix_size);
  const std::size_t size = remaining.empty() ? 0 : consume_varint(remaining);
  // No element expands 3 bytes to more than 64.
  if (size > 22 * remaining.size()) throw_invalid_snappy();
  const Buffer bytes(prefix_size + size);
  char* out = std::copy_n(compressed.data(), prefix_size, bytes.as<char>());
  decode(remaining.data(), remaining.data() + remaining.size(), out, out + size);
  return {{bytes.as<char>(), prefix_size + size}, bytes};
}

}  // namespace tenon
