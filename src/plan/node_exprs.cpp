#include "plan/node_exprs.hpp"

#include <algorithm>
#include <ranges>

namespace tenon {

Exprs get_used_exprs(Plan::Node node) {
  return get_used_exprs(Plan{.node = std::move(node), .inputs = {}, .depth = 1});
}

bool are_deterministic(const Exprs& exprs) { return std::ranges::all_of(exprs, is_deterministic); }

bool has_deterministic_exprs(const Plan& plan) { return are_deterministic(get_used_exprs(plan)); }

bool contains_any(const ColumnSet& ids, const Exprs& columns) {
  return std::ranges::any_of(columns, [&](const ExprPtr& column) { return ids.contains(column->id); });
}

std::vector<plan::Assignment> select_live_assignments(const std::vector<plan::Assignment>& assignments,
                                                      ColumnSet& required_columns) {
  std::vector<plan::Assignment> live_assignments;
  for (const plan::Assignment& assignment : assignments | std::views::reverse) {
    if (!required_columns.contains(assignment.column->id)) continue;
    add_references(assignment.value, required_columns);
    live_assignments.push_back(assignment);
  }
  std::ranges::reverse(live_assignments);
  return live_assignments;
}

}  // namespace tenon
