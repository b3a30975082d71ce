#include "functions/sketches/hll_estimators.hpp"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "functions/sketches/hll_sketch.hpp"

namespace tenon {
namespace {

/// The mean raw estimates of the cardinalities 0, `stride`, 2 * `stride` and so on.
struct RawEstimateTable {
  double stride;
  std::span<const double> raw_estimates;
};

#include "functions/sketches/hll_tables.inc"

/// Evaluates the Lagrange polynomial through the four points around `x`.
double interpolate_cubic(std::span<const double> xs, absl::FunctionRef<double(std::size_t)> get_y, double x) {
  constexpr std::size_t kPointCount = 4;
  const auto next = static_cast<std::size_t>(std::ranges::upper_bound(xs, x) - xs.begin());
  const std::size_t first = std::clamp<std::size_t>(next, 2, xs.size() - 2) - 2;
  double sum = 0;
  for (std::size_t i = first; i < first + kPointCount; ++i) {
    double numerator = 1;
    double denominator = 1;
    for (std::size_t j = first; j < first + kPointCount; ++j) {
      if (j == i) continue;
      numerator *= x - xs[j];
      denominator *= xs[i] - xs[j];
    }
    sum += get_y(i) * numerator / denominator;
  }
  return sum;
}

double get_harmonic_number(std::int64_t count) {
  constexpr std::int64_t kMinAsymptoticCount = 25;
  if (count < kMinAsymptoticCount) {
    double sum = 0;
    for (std::int64_t i = count; i > 0; --i) sum += 1 / static_cast<double>(i);
    return sum;
  }
  const auto x = static_cast<double>(count);
  const double step = 1 / (x * x);
  return std::log(x) + std::numbers::egamma + 1 / (2 * x) -
         step * (1.0 / 12 - step * (1.0 / 120 - step * (1.0 / 252 - step / 240)));
}

/// The expected number of draws that leave `zero_count` of `register_count` registers untouched.
double estimate_linear(std::int64_t register_count, std::int64_t zero_count) {
  const auto size = static_cast<double>(register_count);
  if (zero_count <= 0) return size * std::log(2 * size);
  return size * (get_harmonic_number(register_count) - get_harmonic_number(zero_count));
}

/// The constant of Flajolet et al.
double get_bias_correction(int precision, double register_count) {
  switch (precision) {
    case 4: return 0.673;
    case 5: return 0.697;
    case 6: return 0.709;
    default: return 0.7213 / (1 + 1.079 / register_count);
  }
}

/// Up to this many keys for each register, linear counting is the more accurate.
double get_max_linear_load(int precision) {
  switch (precision) {
    case 4: return 0.718;
    case 5: return 0.672;
    default: return 0.64;
  }
}

}  // namespace

double estimate_from_coupons(std::uint32_t coupon_count) {
  const double count = coupon_count;
  return std::max(count, interpolate_cubic(kCouponCounts, [](std::size_t i) { return kCouponEstimates[i]; }, count));
}

double estimate_from_registers(int precision, double inverse_sum, std::int64_t zero_register_count) {
  constexpr double kMinLoadWithoutLinearCounting = 3;
  const std::int64_t register_count = std::int64_t{1} << precision;
  const auto size = static_cast<double>(register_count);
  const double raw = get_bias_correction(precision, size) * size * size / inverse_sum;
  const RawEstimateTable& table = kRawEstimateTables[precision - HllSketch::kMinPrecision];
  const auto get_cardinality = [&](std::size_t index) { return table.stride * static_cast<double>(index); };
  if (raw < table.raw_estimates.front()) return 0;
  if (raw > table.raw_estimates.back())
    return raw * (get_cardinality(table.raw_estimates.size() - 1) / table.raw_estimates.back());
  const double adjusted = interpolate_cubic(table.raw_estimates, get_cardinality, raw);
  if (adjusted > kMinLoadWithoutLinearCounting * size) return adjusted;
  const double linear = estimate_linear(register_count, zero_register_count);
  return (adjusted + linear) / 2 > get_max_linear_load(precision) * size ? adjusted : linear;
}

}  // namespace tenon
