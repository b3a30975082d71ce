#pragma once

#include <cstdint>

#include "functions/registry.hpp"

namespace tenon {

/// The finalizer of MurmurHash3.
inline std::uint64_t mix_murmur3(std::uint64_t word) {
  word = (word ^ (word >> 33)) * 0xFF51AFD7ED558CCD;
  word = (word ^ (word >> 33)) * 0xC4CEB9FE1A85EC53;
  return word ^ (word >> 33);
}

/// Replace the first argument with the hash that DataSketches computes for it: an INT coupon for an HLL sketch, or a
/// BIGINT for a theta or tuple sketch. It is NULL for an empty string or array, which a sketch ignores.
void replace_key_with_coupon(CallSite& site);
void replace_key_with_theta_hash(CallSite& site);

}  // namespace tenon
