#pragma once

#include <unordered_map>

#include "physical/physical_plan.hpp"

namespace tenon {

/// Returns bytes that are equal for two queries only if they return the same rows, whatever their columns are named.
/// Returns nullopt if `query` has a part that cannot be compared.
std::optional<std::string> compute_query_fingerprint(const Query& query);

/// Finds the logical subplans that a query contains several times, as when it references one view twice.
class SubplanRegistry {
 public:
  /// Returns a Reuse node if an equivalent of `node` was planned earlier with all of `required_columns`. Otherwise
  /// returns the result of `plan_node` for the columns that all equivalents so far require, and registers it.
  PhysicalPlanPtr reuse_or_plan(const PlanPtr& node, const ColumnSet& required_columns,
                                absl::FunctionRef<PhysicalPlanPtr(const ColumnSet&)> plan_node);
  /// If a subplan was not reused for lack of a column, forgets the plans and returns true. When the query is planned
  /// again, the first copy of each subplan has the columns of all copies.
  bool restart_if_columns_were_missing();

  /// The sources of the Reuse nodes that were returned.
  const std::vector<PhysicalPlanPtr>& shared_subplans() const { return shared_subplans_; }

 private:
  struct Entry {
    /// Null until the node is planned.
    PhysicalPlanPtr plan;
    /// The output columns of the logical node, of which `plan` may have only some.
    Exprs logical_columns;
    /// For each logical column, whether a copy of the node requires it.
    std::vector<bool> is_required;
  };

  /// Planning a node adds entries, which must not move its own.
  std::unordered_map<std::string, Entry> entries_by_fingerprint_;
  std::vector<PhysicalPlanPtr> shared_subplans_;
  bool has_missing_columns_ = false;
};

}  // namespace tenon
