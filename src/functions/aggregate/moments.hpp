#pragma once

#include <array>
#include <cmath>
#include <utility>

#include "casts/row_map.hpp"

// Moments are accumulated about the running mean, which is numerically more stable than sums of powers.
namespace tenon {

/// Returns the sum of `get_term(row)` over `rows`, as several independent sums that the CPU overlaps.
double sum_terms(const auto& rows, auto get_term) {
  std::array<double, 4> sums{};
  std::size_t i = 0;
  for (; i + sums.size() <= rows.size(); i += sums.size()) {
    for (std::size_t j = 0; j < sums.size(); ++j) sums[j] += get_term(rows[i + j]);
  }
  for (; i < rows.size(); ++i) sums[0] += get_term(rows[i]);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// Up to the second moment.
struct Variance {
  /// Two passes need no division for each row. A short input is added in order, which gives Spark's last digits.
  void update_all(const auto& rows, RowReader<double> values) {
    constexpr std::size_t kMinRowCount = 1024;
    if (rows.size() >= kMinRowCount) {
      // Differences from one of the values keep the variance of equal values at exactly 0.
      const double origin = values[rows[0]];
      Variance batch{.n = static_cast<double>(rows.size())};
      const double shift = sum_terms(rows, [&](std::size_t row) { return values[row] - origin; }) / batch.n;
      batch.mean = origin + shift;
      batch.m2 = sum_terms(rows, [&](std::size_t row) {
        const double delta = values[row] - origin - shift;
        return delta * delta;
      });
      if (std::isfinite(batch.m2)) return merge(batch);
    }
    for (const std::size_t row : rows) update(values[row]);
  }
  void update(double value) {
    const double delta = value - mean;
    const double delta_n = delta / ++n;
    mean += delta_n;
    m2 += delta * (delta - delta_n);
  }
  void merge(const Variance& other) {
    if (other.n == 0) return;
    if (n == 0) return void(*this = other);
    const double previous_n = std::exchange(n, n + other.n);
    const double delta = other.mean - mean;
    const double delta_n = delta / n;
    mean += delta_n * other.n;
    m2 += other.m2 + delta * delta_n * previous_n * other.n;
  }

  double n = 0;
  double mean = 0;
  double m2 = 0;
};

/// Up to the fourth moment.
struct Moments : Variance {
  void update_all(const auto& rows, RowReader<double> values) = delete;
  void update(double value) {
    const double delta = value - mean;
    Variance::update(value);
    const double delta_n = delta / n;
    m3 = m3 - 3 * delta_n * m2 + delta * (delta * delta - delta_n * delta_n);
    m4 = m4 - 4 * delta_n * m3 - 6 * (delta_n * delta_n) * m2 +
         delta * (delta * (delta * delta) - delta_n * (delta_n * delta_n));
  }
  void merge(const Moments& other) {
    if (other.n == 0) return;
    if (n == 0) return void(*this = other);
    const double a = n;
    const double b = other.n;
    const double delta = other.mean - mean;
    const double delta_n = delta / (a + b);
    m4 += other.m4 + delta_n * delta_n * delta_n * delta * a * b * (a * a - a * b + b * b) +
          6 * delta_n * delta_n * (a * a * other.m2 + b * b * m2) + 4 * delta_n * (a * other.m3 - b * m3);
    m3 += other.m3 + delta_n * delta_n * delta * a * b * (a - b) + 3 * delta_n * (a * other.m2 - b * m2);
    Variance::merge(other);
  }

  double m3 = 0;
  double m4 = 0;
};

/// The co-moments of y, the first argument, and x.
struct CoMoments {
  void update(double y, double x) { merge({1, y, x}); }
  void merge(const CoMoments& other) {
    if (other.n == 0) return;
    const double dy = other.y_mean - y_mean;
    const double dx = other.x_mean - x_mean;
    const double previous_n = std::exchange(n, n + other.n);
    y_mean += dy / n * other.n;
    x_mean += dx / n * other.n;
    const auto compute_product = [&](double first, double second, double updated_second) {
      return other.n == 1 ? first * updated_second : first * second / n * previous_n * other.n;
    };
    xy += other.xy + compute_product(dy, dx, other.x_mean - x_mean);
    yy += other.yy + compute_product(dy, dy, other.y_mean - y_mean);
    xx += other.xx + compute_product(dx, dx, other.x_mean - x_mean);
  }

  double n = 0;
  double y_mean = 0;
  double x_mean = 0;
  double xy = 0;
  double yy = 0;
  double xx = 0;
};

}  // namespace tenon
