#pragma once

#include "plan/plan.hpp"

// Questions about the expressions of one plan node.
namespace tenon {

/// For a node that is not part of a plan yet.
Exprs get_used_exprs(Plan::Node node);

bool are_deterministic(const Exprs& exprs);
bool has_deterministic_exprs(const Plan& plan);
bool contains_any(const ColumnSet& ids, const Exprs& columns);

/// Returns the `assignments` that `required_columns` depend on, in order, and adds their references to that set.
std::vector<plan::Assignment> select_live_assignments(const std::vector<plan::Assignment>& assignments,
                                                      ColumnSet& required_columns);

}  // namespace tenon
