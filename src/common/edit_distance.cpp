#include "common/edit_distance.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace tenon {

std::optional<std::size_t> compute_edit_distance(std::u32string_view left, std::u32string_view right,
                                                 std::size_t max_distance, absl::FunctionRef<void()> check_interrupt) {
  if (left.size() < right.size()) std::swap(left, right);
  if (left.size() - right.size() > max_distance) return std::nullopt;
  max_distance = std::min(max_distance, left.size());
  std::vector<std::size_t> costs(right.size() + 1);
  std::ranges::iota(costs, 0);
  for (std::size_t i = 0; i < left.size(); ++i) {
    check_interrupt();
    // A path that leaves this band around the diagonal costs more than max_distance.
    const std::size_t begin = i - std::min(i, max_distance);
    const std::size_t end = std::min(right.size(), i + max_distance + 1);
    std::size_t diagonal = costs[begin];
    costs[begin] = i + 1;
    for (std::size_t j = begin; j < end; ++j) {
      const std::size_t replaced = diagonal + (left[i] == right[j] ? 0 : 1);
      diagonal = costs[j + 1];
      costs[j + 1] = std::min({replaced, costs[j] + 1, diagonal + 1});
    }
  }
  return costs.back() <= max_distance ? std::optional(costs.back()) : std::nullopt;
}

}  // namespace tenon
