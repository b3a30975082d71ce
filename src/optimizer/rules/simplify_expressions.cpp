#include <algorithm>

#include "common/errors.hpp"
#include "functions/evaluate.hpp"
#include "functions/functions.hpp"
#include "optimizer/rules.hpp"

namespace tenon {
namespace {

/// A constant that raises an error is left alone: the query may never reach it.
ExprPtr fold_constants(const ExprPtr& expr) {
  return rewrite_up(expr, [](const ExprPtr& subexpression) {
    const bool is_foldable = subexpression->kernel && subexpression->kernel->deterministic &&
                             !subexpression->kernel->is_udf && !subexpression->is_call("lambda") &&
                             std::ranges::all_of(subexpression->args, &Expr::is_literal);
    try {
      return is_foldable ? make_literal(evaluate_constant(subexpression)) : subexpression;
    } catch (const Error&) {
      return subexpression;
    }
  });
}

bool contains(const Exprs& exprs, const ExprPtr& target) {
  return std::ranges::any_of(exprs, [&](const ExprPtr& expr) { return is_same_expr(expr, target); });
}

/// (a AND b) OR (a AND c) is a AND (b OR c), where `a` can become a join key or move to a scan.
Exprs factor_disjunction(std::vector<Exprs> disjuncts) {
  Exprs common = disjuncts[0];
  std::erase_if(common, [&](const ExprPtr& conjunct) {
    return (can_fail(conjunct) && !conjunct->is_call("=")) ||
           !std::ranges::all_of(disjuncts, [&](const Exprs& other) { return contains(other, conjunct); });
  });
  Exprs remainders;
  for (Exprs& disjunct : disjuncts) {
    std::erase_if(disjunct, [&](const ExprPtr& conjunct) { return contains(common, conjunct); });
    if (disjunct.empty()) return common;
    remainders.push_back(make_conjunction(std::move(disjunct)));
  }
  common.push_back(make_disjunction(std::move(remainders)));
  return common;
}

/// Returns the conjuncts under which `condition` equals `expected`, or nullopt if it never does.
std::optional<Exprs> derive_conjuncts(const ExprPtr& condition, bool expected, const Settings& settings) {
  check_stack_depth();
  if (condition->is_call("not")) return derive_conjuncts(condition->args[0], !expected, settings);
  if (condition->is_literal())
    return !condition->value.is_null(0) && condition->value.at<bool>(0) == expected ? std::optional(Exprs{})
                                                                                    : std::nullopt;
  if (!condition->is_call("and") && !condition->is_call("or"))
    return Exprs{expected ? condition : bind_call("not", {condition}, settings)};
  const bool needs_all = condition->is_call("and") == expected;
  std::vector<Exprs> conjunct_lists;
  for (const ExprPtr& operand : condition->args) {
    auto operand_conjuncts = derive_conjuncts(operand, expected, settings);
    if (!operand_conjuncts && needs_all) return std::nullopt;
    if (operand_conjuncts) conjunct_lists.push_back(*std::move(operand_conjuncts));
  }
  if (conjunct_lists.empty()) return std::nullopt;
  if (!needs_all && conjunct_lists.size() > 1) return factor_disjunction(std::move(conjunct_lists));
  Exprs conjuncts;
  for (const Exprs& operand_conjuncts : conjunct_lists)
    conjuncts.insert(conjuncts.end(), operand_conjuncts.begin(), operand_conjuncts.end());
  return conjuncts;
}

}  // namespace

Exprs simplify_condition(const ExprPtr& condition, const Settings& settings) {
  const ExprPtr folded = fold_constants(condition);
  if (!can_walk_as_tree(folded)) return split_conjuncts(folded);
  return derive_conjuncts(folded, true, settings).value_or(Exprs{make_boolean_literal(false)});
}

PlanPtr simplify_expressions(const PlanPtr& plan, OptimizerContext& context) {
  return transform_up(plan, [&](const PlanPtr& node) {
    if (const auto* filter = node->as<plan::Filter>())
      return make_filter_plan(node->input(),
                              simplify_condition(make_conjunction(filter->conditions), context.settings));
    if (!node->as<plan::Join>()) return map_exprs(node, fold_constants);
    plan::Join join = *node->as<plan::Join>();
    join.conditions = simplify_condition(make_conjunction(join.conditions), context.settings);
    return make_plan(std::move(join), node->inputs);
  });
}

}  // namespace tenon
