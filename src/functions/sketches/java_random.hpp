#pragma once

#include <cstdint>
#include <limits>

namespace tenon {

/// The linear congruential generator of java.util.Random.
class JavaRandom {
 public:
  explicit JavaRandom(std::int64_t seed) : state_(static_cast<std::uint64_t>(seed) ^ kMultiplier) {}

  /// As nextInt(Integer.MAX_VALUE).
  std::int32_t next_int() {
    while (true) {
      const auto value = static_cast<std::int32_t>(next_bits(31));
      if (value != std::numeric_limits<std::int32_t>::max()) return value;
    }
  }
  double next_double() {
    const std::uint64_t high_bits = next_bits(26);
    return static_cast<double>(high_bits << 27 | next_bits(27)) * 0x1p-53;
  }

 private:
  static constexpr std::uint64_t kMultiplier = 0x5DEECE66D;
  static constexpr std::uint64_t kIncrement = 11;
  static constexpr int kStateBitCount = 48;

  std::uint64_t next_bits(int bit_count) {
    state_ = (state_ * kMultiplier + kIncrement) & ((std::uint64_t{1} << kStateBitCount) - 1);
    return state_ >> (kStateBitCount - bit_count);
  }

  std::uint64_t state_;
};

}  // namespace tenon
