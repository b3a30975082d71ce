#include "execution/join/nearest/vector_tiles.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "execution/join/nearest/vector_tiles.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, kPanelWidth / 2>;
using Floats = hn::Vec<FloatTag>;

/// Stores the bounds of the query at `query_index` for the lanes from `column` on, given their inner `products`.
/// Returns whether any is at most the threshold.
HWY_INLINE bool store_bounds(Floats products, const float* biases, std::size_t query_index, std::size_t column,
                             QueryTile& tile) {
  const FloatTag lanes;
  const Floats bounds =
      hn::NegMulAdd(hn::Set(lanes, tile.error_scales[query_index]), hn::LoadU(lanes, biases + kPanelWidth + column),
                    hn::Add(products, hn::LoadU(lanes, biases + column)));
  hn::StoreU(bounds, lanes, &tile.bounds[query_index][column]);
  return !hn::AllFalse(lanes, hn::Le(bounds, hn::Set(lanes, tile.thresholds[query_index])));
}

/// Computes two registers of columns from `column` on. Eight independent sums keep both FMA units busy.
HWY_INLINE bool multiply_tile(const float* panel, std::size_t dimension_count, std::size_t column, QueryTile& tile) {
  static_assert(kTileQueryCount == 4);
  const FloatTag lanes;
  const std::size_t lane_count = hn::Lanes(lanes);
  Floats low0 = hn::Zero(lanes), low1 = low0, low2 = low0, low3 = low0;
  Floats high0 = low0, high1 = low0, high2 = low0, high3 = low0;
  for (std::size_t dimension = 0; dimension < dimension_count; ++dimension) {
    const Floats low_values = hn::LoadU(lanes, panel + dimension * kPanelWidth + column);
    const Floats high_values = hn::LoadU(lanes, panel + dimension * kPanelWidth + column + lane_count);
    const auto accumulate = [&](const float* query, Floats& low, Floats& high) HWY_ATTR {
      const Floats factor = hn::Set(lanes, query[dimension]);
      low = hn::MulAdd(factor, low_values, low);
      high = hn::MulAdd(factor, high_values, high);
    };
    accumulate(tile.vectors[0], low0, high0);
    accumulate(tile.vectors[1], low1, high1);
    accumulate(tile.vectors[2], low2, high2);
    accumulate(tile.vectors[3], low3, high3);
  }
  const float* biases = panel + dimension_count * kPanelWidth;
  bool has_candidate = false;
  const auto store = [&](std::size_t query_index, Floats low, Floats high) HWY_ATTR {
    has_candidate |= store_bounds(low, biases, query_index, column, tile);
    has_candidate |= store_bounds(high, biases, query_index, column + lane_count, tile);
  };
  store(0, low0, high0);
  store(1, low1, high1);
  store(2, low2, high2);
  store(3, low3, high3);
  return has_candidate;
}

std::size_t scan_panels(const VectorPanels& panels, std::size_t begin, std::size_t end, QueryTile& tile) {
  for (; begin < end; ++begin) {
    const float* panel = panels.values + begin * panels.get_panel_size();
    bool has_candidate = false;
    for (std::size_t column = 0; column < kPanelWidth; column += 2 * hn::Lanes(FloatTag()))
      has_candidate |= multiply_tile(panel, panels.dimension_count, column, tile);
    if (has_candidate) break;
  }
  return begin;
}

}  // namespace tenon::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon {

HWY_EXPORT(scan_panels);

std::size_t find_candidate_panel(const VectorPanels& panels, std::size_t begin, std::size_t end, QueryTile& tile) {
  return HWY_DYNAMIC_DISPATCH(scan_panels)(panels, begin, end, tile);
}

}  // namespace tenon
#endif
