#include <algorithm>
#include "optimizer/rules.hpp"
#include "plan/node_exprs.hpp"

namespace tenon {

// Moves a limit below deterministic projections, where it may form a top-N with a sort.
PlanPtr push_limits(const PlanPtr& plan, OptimizerContext&) {
  return transform_up(plan, [](const PlanPtr& node) {
    if (!node->as<plan::Limit>()) return node;
    std::vector<PlanPtr> projects;
    PlanPtr input = node->input();
    for (; input->as<plan::Project>() && has_deterministic_exprs(*input); input = input->input())
      projects.push_back(input);
    PlanPtr result = with_inputs(node, {input});
    for (auto project = projects.rbegin(); project != projects.rend(); ++project)
      result = with_inputs(*project, {result});
    return result;
  });
}

}  // namespace tenon
