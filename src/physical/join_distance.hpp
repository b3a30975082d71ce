#pragma once

#include <limits>

#include "physical/join_node.hpp"
#include "physical/layout.hpp"

namespace tenon {
namespace physical {

/// A distance between a point of the probe row and a point of the build row. A pair with a smaller distance never ranks
/// after one with a larger distance, so a nearest join can search for its matches.
struct JoinDistance {
  enum class Metric : std::uint8_t {
    /// The absolute difference of two numbers, dates or timestamps.
    OneDimensional,
    /// These two have DOUBLE coordinates.
    Euclidean,
    Manhattan,
    /// These three have one coordinate, an array of FLOAT. A larger inner product or cosine is a smaller distance.
    VectorL2,
    VectorInnerProduct,
    VectorCosine,
  };

  Metric metric;
  Exprs probe_coordinates{};
  Exprs build_coordinates{};
  /// Beyond this distance, integer arithmetic in the ranking may overflow.
  double max_distance = std::numeric_limits<double>::infinity();
};

}  // namespace physical

/// Returns nullopt unless `join` is a nearest join whose ranking is a distance that it can search by.
std::optional<physical::JoinDistance> match_join_distance(const physical::Join& join, const Layout& probe,
                                                          const Layout& build);
/// Returns the name of the search method in EXPLAIN.
std::string_view get_search_name(physical::JoinDistance::Metric metric);

}  // namespace tenon
