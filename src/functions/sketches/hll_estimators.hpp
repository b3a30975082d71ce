#pragma once

#include <cstdint>

// The estimators of the HLL sketch of Apache DataSketches.
namespace tenon {

/// Corrects the number of distinct coupons for hash collisions.
double estimate_from_coupons(std::uint32_t coupon_count);

/// For merged registers. `inverse_sum` is the sum of 2^-rank over all of them.
double estimate_from_registers(int precision, double inverse_sum, std::int64_t zero_register_count);

}  // namespace tenon
