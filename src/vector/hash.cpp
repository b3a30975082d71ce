#include "vector/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/simd_dispatch.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// Both factors depend on the seed, so no input can zero the product under every seed.
std::uint64_t hash_words(std::uint64_t first, std::uint64_t second, std::uint64_t seed) {
  return mix_hash(multiply_fold(first ^ seed ^ 0xA0761D6478BD642F, second ^ std::rotl(seed, 29) ^ 0xE7037ED1A0B428DB));
}

template <class T>
std::uint64_t hash_scalar(const T& value, std::uint64_t seed) {
  if constexpr (std::is_same_v<T, StringView>) {
    return value.is_inline() ? hash_words(value.head(), value.tail(), seed)
                             : XXH3_64bits_withSeed(value.data(), value.size(), seed);
  } else if constexpr (std::is_same_v<T, int128>) {
    return hash_words(static_cast<std::uint64_t>(value), static_cast<std::uint64_t>(value >> 64), seed);
  } else {
    return mix_hash(seed ^ static_cast<std::uint64_t>(to_ordered_integer(value)));
  }
}

std::uint64_t hash_null(std::uint64_t seed) { return mix_hash(mix_hash(seed) ^ 0x8EBC6AF09C88C6E3); }

void mix_column(const Vector& encoded, std::uint64_t* __restrict hashes) {
  const Vector column = flatten(encoded);
  const std::size_t size = column.size;
  if (is_nested(column.type)) {
    for (std::size_t i = 0; i < size; ++i) hashes[i] = hash_value(column, i, hashes[i]);
    return;
  }
  visit_scalar(column.type, [&]<class T>(T) {
    const T* values = column.data<T>();
    const auto mix = [=, valid = column.valid()] {
      if (valid) {
        for (std::size_t i = 0; i < size; ++i)
          hashes[i] = valid[i] ? hash_scalar(values[i], hashes[i]) : hash_null(hashes[i]);
      } else {
        for (std::size_t i = 0; i < size; ++i) hashes[i] = hash_scalar(values[i], hashes[i]);
      }
    };
    if constexpr (sizeof(T) <= sizeof(std::uint64_t)) {
      run_vectorized(mix);
    } else {
      mix();
    }
  });
}

}  // namespace

TypedBuffer<std::uint64_t> hash_rows(std::span<const Vector> columns, std::size_t row_count, std::uint64_t seed) {
  TypedBuffer<std::uint64_t> hashes(row_count, seed);
  for (const Vector& column : columns) mix_column(column, hashes.data());
  return hashes;
}

std::uint64_t hash_value(const Vector& vector, std::size_t row, std::uint64_t seed) {
  if (vector.is_null(row)) return hash_null(seed);
  if (!is_nested(vector.type)) {
    return visit_scalar(vector.type, [&]<class T>(T) { return hash_scalar(vector.at<T>(row), seed); });
  }
  const IndexRange range = vector.get_child_range(row);
  seed = hash_words(range.size, 0, seed);
  for (std::size_t entry = range.offset; entry < range.end(); ++entry) {
    for (const Vector& child : *vector.children) seed = hash_value(child, entry, seed);
  }
  return seed;
}

std::uint32_t hash_murmur3(std::string_view bytes, std::uint32_t hash) {
  const auto mix = [&](std::uint32_t word) {
    hash = std::rotl(hash ^ (std::rotl(word * 0xCC9E2D51, 15) * 0x1B873593), 13) * 5 + 0xE6546B64;
  };
  std::size_t offset = 0;
  for (; offset + 4 <= bytes.size(); offset += 4) mix(load<std::uint32_t>(&bytes[offset]));
  for (; offset < bytes.size(); ++offset) mix(static_cast<std::uint32_t>(static_cast<std::int8_t>(bytes[offset])));
  hash ^= static_cast<std::uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6B;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35;
  return hash ^ (hash >> 16);
}

std::uint64_t hash_string(const StringView& text, std::uint64_t seed) { return hash_scalar(text, seed); }

}  // namespace tenon
