#pragma once

#include "analyzer/analyzer.hpp"

namespace tenon {

/// Checks `frame`, and sets the bounds of `call` from it. `order` is the window's ORDER BY.
void resolve_window_frame(const ast::Frame& frame, const std::vector<SortKey>& order, const QueryScope& context,
                          plan::WindowCall& call);

/// Returns the value of a constant integer, clamped to a range that exceeds any partition. `description` names it in an
/// error.
std::int64_t get_constant_row_count(const ExprPtr& value, std::string_view description, bool must_be_positive);

}  // namespace tenon
