#include "formats/parquet/rle.hpp"

#include <algorithm>
#include <utility>

#include <array>
#include "common/errors.hpp"
#include "common/string_view.hpp"
#include "formats/parquet/unpack.hpp"

namespace tenon {
namespace {

constexpr std::size_t kGroupSize = 8;

/// `Width` is a template parameter, so that every shift and offset within a group is a constant.
template <class T, std::size_t Width>
void pack_groups(const T* values, std::size_t group_count, char* __restrict out) {
  for (; group_count > 0; --group_count, values += kGroupSize, out += Width) {
    std::array<std::uint64_t, Width / 8 + 1> words{};
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kGroupSize; ++i) {
      const std::size_t shift = i * Width % 64;
      words[i * Width / 64] |= std::uint64_t{values[i]} << shift;
      if (shift + Width > 64) words[i * Width / 64 + 1] |= std::uint64_t{values[i]} >> (64 - shift) % 64;
    }
    store(out, words);
  }
}

/// Writes complete groups, padded with zeros after the last value.
template <class T>
char* write_packed_run(std::span<const T> values, int bit_width, char* out) {
  static constexpr auto kPackers = []<std::size_t... Width>(std::index_sequence<Width...>) {
    return std::array{pack_groups<T, Width>...};
  }(std::make_index_sequence<8 * sizeof(T) + 1>{});
  if (values.empty()) return out;
  const auto width = static_cast<std::size_t>(bit_width);
  const std::size_t full_group_count = values.size() / kGroupSize;
  out = write_varint(out, (values.size() + kGroupSize - 1) / kGroupSize << 1 | 1);
  kPackers[width](values.data(), full_group_count, out);
  out += full_group_count * width;
  if (values.size() % kGroupSize == 0) return out;
  std::array<T, kGroupSize> last_group{};
  std::ranges::copy(values.subspan(full_group_count * kGroupSize), last_group.begin());
  kPackers[width](last_group.data(), 1, out);
  return out + width;
}

}  // namespace

void throw_corrupt_file(std::string_view reason) {
  throw_error("FAILED_READ_FILE.NO_HINT", "The file is corrupt: {}.", reason);
}

char* write_varint(char* out, std::size_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out = static_cast<char>(value);
  return out + 1;
}

char* write_rle_run(char* out, std::uint32_t value, std::size_t value_count, int bit_width) {
  out = write_varint(out, value_count << 1);
  store(out, value);
  return out + (bit_width + 7) / 8;
}

std::uint64_t consume_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    if (bytes.empty() || shift > 28) throw_corrupt_file("a page has fewer values than it says");
    const auto byte = static_cast<std::uint8_t>(bytes[0]);
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
}

RleDecoder::RleDecoder(std::string_view bytes, int bit_width)
    : bytes_(bytes), bit_width_(static_cast<std::size_t>(bit_width)) {
  if (bit_width_ > 32) throw_corrupt_file("a bit width is over 32");
}

RleDecoder RleDecoder::from_bitmap(std::string_view bytes) {
  RleDecoder decoder({}, 1);
  decoder.is_packed_ = true;
  decoder.packed_bytes_ = bytes;
  decoder.remaining_in_run_ = 8 * bytes.size();
  return decoder;
}

void RleDecoder::load_next_run() {
  const bool has_short_header = !bytes_.empty() && static_cast<std::uint8_t>(bytes_[0]) < 0x80;
  const std::uint64_t header =
      has_short_header ? static_cast<std::uint8_t>(consume_bytes(bytes_, 1)[0]) : consume_varint(bytes_);
  is_packed_ = (header & 1) != 0;
  const std::size_t size = is_packed_ ? std::min(bytes_.size(), (header >> 1) * bit_width_) : (bit_width_ + 7) / 8;
  remaining_in_run_ = is_packed_ ? (header >> 1) * kGroupSize : header >> 1;
  // Some writers truncate the last group.
  if (is_packed_ && size < (header >> 1) * bit_width_) remaining_in_run_ = size * 8 / bit_width_;
  packed_bytes_ = bytes_;
  next_bit_ = 0;
  // Its users mask the bits beyond the width.
  repeated_value_ = load<std::uint32_t>(consume_bytes(bytes_, size).data());
}

bool RleDecoder::try_skip_run(std::uint32_t value, std::size_t value_count) {
  while (remaining_in_run_ == 0) load_next_run();
  const bool matches = !is_packed_ && (repeated_value_ & get_value_mask()) == value && remaining_in_run_ >= value_count;
  if (matches) remaining_in_run_ -= value_count;
  return matches;
}

void RleDecoder::skip(std::size_t value_count) {
  while (value_count > remaining_in_run_) {
    value_count -= remaining_in_run_;
    load_next_run();
  }
  remaining_in_run_ -= value_count;
  next_bit_ += value_count * bit_width_;
}

void RleDecoder::decode_at(std::span<const std::uint32_t> positions, std::uint32_t* __restrict out) {
  const std::size_t width = bit_width_;
  const std::uint64_t mask = get_value_mask();
  // The position of the decoder's next value.
  std::size_t run_begin = 0;
  for (std::size_t i = 0; i < positions.size();) {
    while (positions[i] >= run_begin + remaining_in_run_) {
      run_begin += remaining_in_run_;
      load_next_run();
    }
    const std::size_t run_end = run_begin + remaining_in_run_;
    const char* const bytes = packed_bytes_.data();
    const std::size_t origin_bit = next_bit_ - run_begin * width;
    for (; i < positions.size() && positions[i] < run_end; ++i) {
      const std::size_t bit = origin_bit + positions[i] * width;
      out[i] = static_cast<std::uint32_t>(
          (is_packed_ ? load<std::uint64_t>(bytes + bit / 8) >> bit % 8 : repeated_value_) & mask);
    }
  }
  if (!positions.empty()) skip(positions.back() + 1 - run_begin);
}

void RleDecoder::decode(std::span<std::uint32_t> out) {
  const std::size_t width = bit_width_;
  const std::uint64_t mask = get_value_mask();
  while (!out.empty()) {
    while (remaining_in_run_ == 0) load_next_run();
    const std::size_t count = std::min(out.size(), remaining_in_run_);
    std::uint32_t* __restrict values = out.data();
    if (is_packed_) {
      const char* const bytes = packed_bytes_.data();
      const auto decode_value = [&] {
        const std::size_t bit = std::exchange(next_bit_, next_bit_ + width);
        return static_cast<std::uint32_t>(load<std::uint64_t>(bytes + bit / 8) >> bit % 8 & mask);
      };
      std::size_t i = 0;
      while (i < count && next_bit_ % 8 != 0) values[i++] = decode_value();
      const std::size_t group_count = (count - i) / kGroupSize;
      unpack_groups(bytes + next_bit_ / 8, group_count, width, values + i);
      next_bit_ += group_count * kGroupSize * width;
      for (i += group_count * kGroupSize; i < count; ++i) values[i] = decode_value();
    } else {
      // Whole blocks are stored where `out` has room for the excess, so that a short run takes no unpredictable branch.
      constexpr std::size_t kBlockSize = 16;
      const auto value = static_cast<std::uint32_t>(repeated_value_ & mask);
      if (count + kBlockSize > out.size()) {
        std::fill_n(values, count, value);
      } else {
        for (std::size_t i = 0; i < count; i += kBlockSize) std::fill_n(values + i, kBlockSize, value);
      }
    }
    remaining_in_run_ -= count;
    out = out.subspan(count);
  }
}

std::size_t get_max_rle_size(std::size_t value_count, int bit_width) {
  return (value_count / kGroupSize + 2) * (static_cast<std::size_t>(bit_width) + 2) + 16;
}

template <class T>
char* encode_rle(std::span<const T> values, int bit_width, char* out) {
  // A repeated run starts only at a group boundary, and must be long enough to offset the cost of its header.
  const std::size_t min_run_length = bit_width < 4 ? 8 * kGroupSize : 2 * kGroupSize;
  constexpr std::size_t kMaxPackedRunLength = 63 * kGroupSize;
  std::size_t packed_begin = 0;
  for (std::size_t position = 0; position < values.size();) {
    std::size_t run_end = position + 1;
    const auto is_repeated_group = [&](std::size_t begin) {
      return begin + kGroupSize <= values.size() &&
             std::memcmp(&values[begin], &values[begin - 1], kGroupSize * sizeof(T)) == 0;
    };
    while (is_repeated_group(run_end)) run_end += kGroupSize;
    while (run_end - position >= min_run_length && run_end < values.size() && values[run_end] == values[position])
      ++run_end;
    if (run_end - position >= min_run_length) {
      out = write_rle_run(write_packed_run(values.subspan(packed_begin, position - packed_begin), bit_width, out),
                          values[position], run_end - position, bit_width);
      packed_begin = position = run_end;
    } else if (position = std::min(std::max(position + kGroupSize, run_end - 1), values.size());
               position - packed_begin >= kMaxPackedRunLength) {
      out = write_packed_run(values.subspan(packed_begin, position - packed_begin), bit_width, out);
      packed_begin = position;
    }
  }
  return write_packed_run(values.subspan(packed_begin), bit_width, out);
}
template char* encode_rle(std::span<const std::uint8_t>, int, char*);
template char* encode_rle(std::span<const std::uint32_t>, int, char*);

}  // namespace tenon
