#pragma once

#include "plan/plan.hpp"

namespace tenon {

/// Returns the row indices in stable sorted order. `values` has one vector for each of `keys`.
SelectionVector sort_rows(Vectors values, std::span<const SortKey> keys, std::size_t row_count,
                          const Settings& settings);

/// Returns a negative value, zero or a positive value if the left row sorts before, with or after the right row.
int compare_rows(Vectors left, std::size_t left_row, Vectors right, std::size_t right_row,
                 std::span<const SortKey> keys);

/// Returns a 64-bit prefix for each row that is monotonic in the order of `key`. Unequal values may share a prefix.
TypedBuffer<std::uint64_t> compute_sort_prefix(const Vector& values, const SortKey& key);

}  // namespace tenon
