#pragma once

#include "execution/window/window_rows.hpp"
#include "plan/plan.hpp"

namespace tenon {

/// Returns each row's frame. `order` is the window's ORDER BY.
TypedBuffer<IndexRange> compute_frames(const plan::WindowCall& call, std::span<const SortKey> order,
                                       const WindowRows& rows);

/// Converts each of `frames` from a range of rows to the range of `selected_rows`, which are ascending, within it.
void restrict_frames(std::span<IndexRange> frames, RowIndices selected_rows, const Settings& settings);

}  // namespace tenon
