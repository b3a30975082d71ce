#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "common/string_view.hpp"

// Parquet's hybrid of run-length encoding and bit packing, for levels and dictionary indices.
namespace tenon {

/// The input must be followed by kPadding readable bytes.
class RleDecoder {
 public:
  RleDecoder() = default;
  RleDecoder(std::string_view bytes, int bit_width);
  /// For values of one bit that have no run header.
  static RleDecoder from_bitmap(std::string_view bytes);

  // These throw if the input has too few values.
  void decode(std::span<std::uint32_t> out);
  /// Decodes the values at the ascending `positions`, and stops after the last.
  void decode_at(std::span<const std::uint32_t> positions, std::uint32_t* out);
  void skip(std::size_t value_count);
  /// Skips the next `value_count` values and returns true if they are all equal to `value`.
  bool try_skip_run(std::uint32_t value, std::size_t value_count);

 private:
  void load_next_run();
  std::uint64_t get_value_mask() const { return (std::uint64_t{1} << bit_width_) - 1; }

  std::string_view bytes_;
  std::size_t bit_width_ = 0;
  std::size_t remaining_in_run_ = 0;
  bool is_packed_ = false;
  std::uint32_t repeated_value_ = 0;
  /// The input from the start of the current bit-packed run, and the bit offset of the run's next value.
  std::string_view packed_bytes_;
  std::size_t next_bit_ = 0;
};

/// Returns the maximum output size of encode_rle, which may also overwrite 8 bytes after its output.
std::size_t get_max_rle_size(std::size_t value_count, int bit_width);
template <class T>
char* encode_rle(std::span<const T> values, int bit_width, char* out);

char* write_rle_run(char* out, std::uint32_t value, std::size_t value_count, int bit_width);

char* write_varint(char* out, std::size_t value);
/// Reads a varint of at most 35 bits.
std::uint64_t consume_varint(std::string_view& bytes);

[[noreturn]] void throw_corrupt_file(std::string_view reason);

/// Removes a prefix from `bytes`, and returns it.
inline std::string_view consume_bytes(std::string_view& bytes, std::size_t byte_count) {
  if (byte_count > bytes.size()) throw_corrupt_file("a page is shorter than its contents");
  return std::exchange(bytes, bytes.substr(byte_count)).substr(0, byte_count);
}

inline std::string_view consume_length_prefixed(std::string_view& bytes) {
  return consume_bytes(bytes, load<std::uint32_t>(consume_bytes(bytes, sizeof(std::uint32_t)).data()));
}

}  // namespace tenon
