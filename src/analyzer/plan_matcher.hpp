#pragma once

#include "analyzer/resolver.hpp"

namespace tenon {

/// Compares plans that were analyzed separately. It maps each column of a `right` plan to the column of the `left` plan
/// that has the same values.
class PlanMatcher {
 public:
  ExprPtr map(const ExprPtr& expr) const;
  /// Maps the expressions of the root of `plan`.
  PlanPtr map(const PlanPtr& plan) const;

  /// Returns false if the two nodes define different numbers of columns.
  bool add_defined_columns(const Plan& left, const Plan& right);
  /// Returns whether the plans have the same rows. If they do not, the matcher must be discarded.
  bool match_plans(const PlanPtr& left, const PlanPtr& right);
  /// The same for two nodes whose inputs have been matched.
  bool match_nodes(const Plan& left, const Plan& right);

 private:
  Substitution columns_;
};

/// Removes each subquery of `nodes` that `earlier_nodes` has too, and makes `exprs` reference the earlier one.
void reuse_equal_subqueries(const PendingNodes& earlier_nodes, PendingNodes& nodes, Exprs& exprs);

}  // namespace tenon
