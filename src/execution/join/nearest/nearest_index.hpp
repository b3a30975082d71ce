#pragma once

#include "execution/join/non_equi_join_index.hpp"
#include "physical/join_distance.hpp"

namespace tenon {

/// The index of a nearest join returns each probe row's matches, in rank order. The left side must be the probe side,
/// and the columns of `residual_spec` must include those of the ranking.
JoinIndexSpec bind_nearest_index(const plan::Nearest& nearest, const std::optional<physical::JoinDistance>& distance,
                                 const ResidualSpec& residual_spec);

}  // namespace tenon
