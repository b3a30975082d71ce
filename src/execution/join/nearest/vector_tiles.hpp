#pragma once

#include <array>
#include <cstddef>

// The SIMD kernel of the vector search: a matrix product of a few query vectors with panels of build vectors.
namespace tenon {

inline constexpr std::size_t kTileQueryCount = 4;
inline constexpr std::size_t kPanelWidth = 32;

/// Each panel has one row of kPanelWidth values for each dimension, then a row of biases and a row of norms.
struct VectorPanels {
  std::size_t get_panel_size() const { return (dimension_count + 2) * kPanelWidth; }

  const float* values;
  std::size_t dimension_count;
};

/// A query's bound for a build vector is their inner product, plus the bias, minus the norm times `error_scale`.
struct QueryTile {
  std::array<const float*, kTileQueryCount> vectors;
  std::array<float, kTileQueryCount> error_scales;
  std::array<float, kTileQueryCount> thresholds;
  /// The bounds for the panel that was found.
  std::array<std::array<float, kPanelWidth>, kTileQueryCount> bounds;
};

/// Returns the first panel in [begin, end) in which the bound of some query is at most its threshold, or else `end`.
std::size_t find_candidate_panel(const VectorPanels& panels, std::size_t begin, std::size_t end, QueryTile& tile);

}  // namespace tenon
