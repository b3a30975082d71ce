#include <utility>
#include "functions/evaluate.hpp"
#include "optimizer/rules.hpp"

// Replaces every now() with one timestamp, and gives every stateful kernel, such as rand(), a new state.
namespace tenon {

PlanPtr bind_query_constants(const PlanPtr& plan, OptimizerContext&) {
  ExprPtr now;
  const std::function<ExprPtr(const ExprPtr&)> bind_call_state = [&](const ExprPtr& subexpression) -> ExprPtr {
    if (subexpression->is_call("now")) {
      if (!now) now = make_literal(evaluate_constant(subexpression));
      return now;
    }
    if (!subexpression->kernel || !subexpression->kernel->create_state) return nullptr;
    Kernel kernel = *subexpression->kernel;
    kernel.eager = std::exchange(kernel.create_state, {})();
    return rewrite(make_call(subexpression->name, subexpression->type, subexpression->args, std::move(kernel),
                             subexpression->nullable),
                   bind_call_state);
  };
  return transform_up(plan, [&](const PlanPtr& node) {
    return map_exprs(node, [&](const ExprPtr& expr) { return rewrite(expr, bind_call_state); });
  });
}

}  // namespace tenon
