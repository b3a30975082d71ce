#pragma once

#include "vector/vector.hpp"

namespace tenon {

inline constexpr std::uint64_t kSparkHashSeed = 42;

/// Returns Spark's `xxhash64` of one value of any type.
std::uint64_t compute_spark_xxhash64(const Vector& vector, std::size_t row);

/// As Java's BigInteger.toByteArray.
std::string to_minimal_big_endian(int128 value);

}  // namespace tenon
