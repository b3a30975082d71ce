#pragma once

#include "optimizer/rules/subfield_pruning.hpp"
#include "physical/physical_plan.hpp"

namespace tenon {

/// Whether `filter` is above computed columns that can fail, possibly only in rows that it rejects.
bool guards_computed_columns(const Plan& filter);

/// Consecutive Project nodes, with the filters that guard them.
struct ProjectionSteps {
  /// In order of evaluation, without output layouts. Empty if no column of the chain is required.
  std::vector<physical::ProjectionStep> steps;
  /// The first node below the chain.
  PlanPtr input;
  ColumnSet required_input_columns;
};

/// Returns the longest chain that ends at `node`, without the columns and struct fields that are not required.
ProjectionSteps collect_projection_chain(PlanPtr node, const ColumnSet& required_columns,
                                         const RequiredSubfields& required_subfields);

/// Sets the output of each of `steps`, so that a column is dropped after its last use. Returns `input` if there are
/// none.
PhysicalPlanPtr plan_project(std::vector<physical::ProjectionStep> steps, const PhysicalPlanPtr& input,
                             const ColumnSet& required_columns);

/// Returns whether some call in `expr` returns a string or a nested value, which may be much larger than its operands.
bool computes_payload(const ExprPtr& expr);

/// Returns the assigned values and the conditions of `step`.
Exprs get_used_exprs(const physical::ProjectionStep& step);

}  // namespace tenon
