#pragma once

#include <cstddef>
#include <vector>

namespace tenon {

/// Each grouping set is a list of indices into the grouping keys.
using GroupingSets = std::vector<std::vector<std::size_t>>;

/// Returns the union of each set in `left` with each set in `right`.
GroupingSets make_cross_product(const GroupingSets& left, const GroupingSets& right);
/// Returns the grouping sets of a ROLLUP or a CUBE over `key_groups`.
GroupingSets expand_rollup_or_cube(const GroupingSets& key_groups, bool is_cube);
/// The same, with each key in a separate group.
GroupingSets expand_rollup_or_cube(std::size_t key_count, bool is_cube);

}  // namespace tenon
