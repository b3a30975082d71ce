#pragma once

#include "vector/vector.hpp"

namespace tenon {

inline std::uint64_t multiply_fold(std::uint64_t left, std::uint64_t right) {
  const uint128 product = static_cast<uint128>(left) * right;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

/// A bijection whose high bits depend on every bit of `word`.
inline std::uint64_t mix_hash(std::uint64_t word) {
  word *= 0x9E3779B97F4A7C15;
  return (word ^ (word >> 32)) * 0xD6E8FEB86659FD93;
}

/// Values that compare.hpp treats as equal have equal hashes. Collisions under different seeds are independent.
TypedBuffer<std::uint64_t> hash_rows(std::span<const Vector> columns, std::size_t row_count, std::uint64_t seed = 0);
std::uint64_t hash_value(const Vector& vector, std::size_t row, std::uint64_t seed = 0);
std::uint64_t hash_string(const StringView& text, std::uint64_t seed = 0);

/// Spark's Murmur3, which mixes each of the last bytes as a signed word of its own.
std::uint32_t hash_murmur3(std::string_view bytes, std::uint32_t hash);

}  // namespace tenon
