#pragma once

#include "functions/registry.hpp"

namespace tenon {

/// Spark's XORShift generator.
class XorShiftRandom {
 public:
  explicit XorShiftRandom(std::int64_t seed);

  /// `bit_count` is at most 32.
  std::uint32_t next_bits(int bit_count);
  double next_double();
  double next_gaussian();

 private:
  std::uint64_t state_;
  std::optional<double> cached_gaussian_;
};

/// Returns a kernel with one generator for each morsel, so that results do not depend on the thread count. The seed is
/// the argument at `seed_index`, or is generated if the call has no such argument.
Kernel make_random_kernel(CallSite& site, std::size_t seed_index,
                          std::function<Vector(Vectors, std::size_t, XorShiftRandom&)> body);

}  // namespace tenon
