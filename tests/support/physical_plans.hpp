#pragma once

#include "api/dataframe_state.hpp"
#include "physical/planner.hpp"

namespace tenon::test {

inline constexpr const char* kExcludedRules = "spark.sql.optimizer.excludedRules";

/// Returns the physical plan that an action on `dataframe` would run.
inline PhysicalQuery plan_dataframe(const DataFrame& dataframe) {
  return plan_query(dataframe.state()->get_query(), dataframe.state()->session->get_settings());
}

/// Returns the nodes of type `Node` in `plan`, in pre-order.
template <class Node>
std::vector<Node> find_nodes(const PhysicalPlan& plan) {
  std::vector<Node> nodes;
  if (const auto* node = std::get_if<Node>(&plan.node)) nodes.push_back(*node);
  for (const PhysicalPlanPtr& input : plan.inputs) nodes.append_range(find_nodes<Node>(*input));
  return nodes;
}

}  // namespace tenon::test
