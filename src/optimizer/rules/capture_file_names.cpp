#include <algorithm>

#include "common/errors.hpp"
#include "functions/functions.hpp"
#include "optimizer/rules.hpp"
#include "optimizer/rules/partition_ids.hpp"
#include "plan/node_traits.hpp"

namespace tenon {
namespace {

bool materializes_rows(const PlanPtr& node) {
  check_stack_depth();
  return node->as<plan::NumberRows>() || node->as<plan::SplitPartitions>() || node->as<plan::Window>() ||
         std::ranges::any_of(node->inputs, materializes_rows);
}

/// Evaluates `call` below every node of `node` that materializes its rows.
PlanColumn add_column_at_scans(const PlanPtr& node, const ExprPtr& call) {
  const bool forwards_columns =
      node->inputs.size() == 1 && get_traits(*node).forwarded_columns == ForwardedColumns::All;
  if (!materializes_rows(node) || (!forwards_columns && !node->as<plan::Union>())) {
    const ExprPtr column = make_column(call->name, call->type, call->nullable);
    return {make_project_plan(node, {{column, call}}), column};
  }
  if (forwards_columns) {
    const PlanColumn input = add_column_at_scans(node->input(), call);
    return {with_inputs(node, {input.plan}), input.column};
  }
  plan::Union union_node = *node->as<plan::Union>();
  std::vector<PlanPtr> inputs;
  for (std::size_t i = 0; i < node->inputs.size(); ++i) {
    const PlanColumn input = add_column_at_scans(node->inputs[i], call);
    inputs.push_back(input.plan);
    union_node.sources[i].push_back(input.column);
  }
  const ExprPtr column = union_node.columns.emplace_back(make_column(call->name, call->type, call->nullable));
  return {make_plan(std::move(union_node), std::move(inputs)), column};
}

}  // namespace

PlanPtr capture_file_names(const PlanPtr& plan) {
  return transform_up(plan, [](const PlanPtr& node) {
    if (node->inputs.size() != 1) return node;
    PlanPtr input = node->input();
    const PlanPtr rewritten = map_exprs(node, [&](const ExprPtr& expr) {
      return rewrite(expr, [&](const ExprPtr& subexpression) -> ExprPtr {
        const bool reads_file = subexpression->kind == Expr::Kind::Call && is_input_file_function(subexpression->name);
        if (!reads_file || !materializes_rows(input)) return nullptr;
        const PlanColumn captured = add_column_at_scans(input, subexpression);
        input = captured.plan;
        return captured.column;
      });
    });
    return input == node->input() ? node : with_inputs(rewritten, {input});
  });
}

}  // namespace tenon
