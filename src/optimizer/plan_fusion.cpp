#include "optimizer/plan_fusion.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/errors.hpp"
#include "functions/bind_info.hpp"
#include "functions/functions.hpp"
#include "optimizer/comparisons.hpp"
#include "vector/compare.hpp"

namespace tenon {
namespace {

using Comparison = ColumnFilter::Operator;

/// A fused scan reads the range that encloses those of its members. That may have this many times their rows.
constexpr double kMaxEnclosingRangeGrowth = 3;

bool contains_expr(const Exprs& exprs, const ExprPtr& target) {
  return std::ranges::any_of(exprs, [&](const ExprPtr& expr) { return is_same_expr(expr, target); });
}

/// Removes and returns the conditions that all of `members` have.
Exprs extract_common_conditions(std::vector<Exprs>& members) {
  Exprs common = members[0];
  std::erase_if(common, [&](const ExprPtr& condition) {
    return !std::ranges::all_of(members, [&](const Exprs& member) { return contains_expr(member, condition); });
  });
  for (Exprs& member : members)
    std::erase_if(member, [&](const ExprPtr& condition) { return contains_expr(common, condition); });
  return common;
}

/// A bound of one column, by which a scan can skip data.
struct Bound {
  ExprPtr column;
  bool is_lower;
  Vector value;
};
using Bounds = std::vector<Bound>;

Bounds get_bounds(const Exprs& conditions) {
  Bounds bounds;
  for (const ExprPtr& condition : conditions) {
    for (const auto& [column, op, value] : extract_column_comparisons(condition)) {
      if (op == Comparison::Equal || op == Comparison::Greater || op == Comparison::GreaterOrEqual)
        bounds.push_back({.column = column, .is_lower = true, .value = value});
      if (op == Comparison::Equal || op == Comparison::Less || op == Comparison::LessOrEqual)
        bounds.push_back({.column = column, .is_lower = false, .value = value});
    }
  }
  return bounds;
}

/// Returns bounds that hold wherever all of `first` or all of `second` do.
Bounds enclose_bounds(const Bounds& first, const Bounds& second) {
  Bounds bounds;
  for (const Bound& bound : first) {
    const auto other = std::ranges::find_if(second, [&](const Bound& candidate) {
      return candidate.column->id == bound.column->id && candidate.is_lower == bound.is_lower;
    });
    if (other == second.end()) continue;
    const bool is_less = compare_values(bound.value, 0, other->value, 0) < 0;
    bounds.push_back(is_less == bound.is_lower ? bound : *other);
  }
  return bounds;
}

class PlanFuser {
 public:
  explicit PlanFuser(OptimizerContext& context) : context_(context) {}

  std::optional<FusedPlan> fuse(std::vector<PlanPtr> plans) {
    check_stack_depth();
    std::vector<std::vector<PlanPtr>> chains(plans.size());
    for (std::size_t i = 0; i < plans.size(); ++i) {
      for (; plans[i]->inputs.size() == 1; plans[i] = plans[i]->input()) chains[i].push_back(plans[i]);
    }
    std::optional<FusedPlan> fused = plans[0]->inputs.empty() ? fuse_scans(plans) : fuse_joins(plans);
    if (!fused) return std::nullopt;
    std::vector<Exprs> conditions;
    for (std::size_t i = 0; i < plans.size(); ++i) conditions.push_back(inline_chain(chains[i], fused->members[i]));
    return add_filters(*fused, std::move(conditions)) ? fused : std::nullopt;
  }

 private:
  static FusedPlan fuse_scans(std::span<const PlanPtr> scans) {
    FusedPlan fused{.plan = scans[0], .members = {}};
    for (const PlanPtr& scan : scans) {
      Substitution& columns = fused.members.emplace_back().columns;
      for (std::size_t i = 0; const ExprPtr& column : scan->as<plan::Scan>()->columns)
        columns[column->id] = scans[0]->as<plan::Scan>()->columns[i++];
    }
    return fused;
  }

  std::optional<FusedPlan> fuse_inputs(std::span<const PlanPtr> joins, std::size_t input_index) {
    std::vector<PlanPtr> inputs;
    for (const PlanPtr& join : joins) inputs.push_back(join->inputs[input_index]);
    return fuse(std::move(inputs));
  }

  std::optional<FusedPlan> fuse_joins(std::span<const PlanPtr> joins) {
    const JoinType type = joins[0]->as<plan::Join>()->type;
    std::optional<FusedPlan> fused = fuse_inputs(joins, 0);
    const std::optional<FusedPlan> right = fused ? fuse_inputs(joins, 1) : std::nullopt;
    if (!right || (type != JoinType::Inner && right->differing_filter_count > 0)) return std::nullopt;
    fused->differing_filter_count += right->differing_filter_count;
    std::vector<Exprs> conditions(joins.size());
    for (std::size_t i = 0; i < joins.size(); ++i) {
      FusedPlan::Member& member = fused->members[i];
      member.conditions.append_range(right->members[i].conditions);
      member.columns.insert(right->members[i].columns.begin(), right->members[i].columns.end());
      for (const ExprPtr& condition : joins[i]->as<plan::Join>()->conditions)
        conditions[i].push_back(substitute(condition, member.columns));
    }
    const Exprs common = extract_common_conditions(conditions);
    if (!std::ranges::all_of(conditions, &Exprs::empty) ||
        (fused->differing_filter_count > 0 && std::ranges::any_of(common, can_fail)))
      return std::nullopt;
    fused->plan = make_plan(plan::Join{.type = type, .conditions = common}, {fused->plan, right->plan});
    return fused;
  }

  /// Adds the columns of the projections in `chain`, which is in top-down order, and returns its filters' conditions.
  static Exprs inline_chain(const std::vector<PlanPtr>& chain, FusedPlan::Member& member) {
    Exprs conditions;
    for (auto node = chain.rbegin(); node != chain.rend(); ++node) {
      if (const auto* filter = (*node)->as<plan::Filter>()) {
        for (const ExprPtr& condition : filter->conditions) conditions.push_back(substitute(condition, member.columns));
      } else {
        for (const auto& [column, value] : (*node)->as<plan::Project>()->assignments)
          member.columns.insert_or_assign(column->id, substitute(value, member.columns));
      }
    }
    return conditions;
  }

  /// `conditions` has the conjuncts of each member. Returns whether they can be fused.
  bool add_filters(FusedPlan& fused, std::vector<Exprs> conditions) {
    const auto any_can_fail = [](const Exprs& exprs) { return std::ranges::any_of(exprs, can_fail); };
    const bool has_fallible_condition = std::ranges::any_of(conditions, any_can_fail);
    Exprs fused_conditions = extract_common_conditions(conditions);
    const bool differs = !std::ranges::all_of(conditions, &Exprs::empty);
    fused.differing_filter_count += differs ? 1 : 0;
    if (has_fallible_condition && fused.differing_filter_count > 0) return false;
    if (differs) {
      const std::optional<Exprs> range = find_enclosing_range(fused.plan, conditions);
      if (!range) return false;
      const Exprs membership = make_membership_conditions(conditions);
      // A scan derives the range of an OR of equalities itself.
      if (get_bounds(membership).empty()) fused_conditions.append_range(*range);
      if (!membership.empty() && !contains_expr(fused_conditions, membership[0]))
        fused_conditions.push_back(membership[0]);
    }
    for (std::size_t i = 0; i < conditions.size(); ++i) fused.members[i].conditions.append_range(conditions[i]);
    fused.plan = make_filter_plan(fused.plan, fused_conditions);
    return true;
  }

  /// Returns bounds that keep the scan of `input` from reading all of its data, or nullopt if they are too wide.
  std::optional<Exprs> find_enclosing_range(const PlanPtr& input, std::span<const Exprs> members) {
    Bounds enclosing = get_bounds(members[0]);
    double member_row_count = 0;
    for (const Exprs& member : members) {
      const Bounds bounds = get_bounds(member);
      enclosing = enclose_bounds(enclosing, bounds);
      member_row_count += estimate_row_count(input, bounds);
    }
    if (estimate_row_count(input, enclosing) > kMaxEnclosingRangeGrowth * member_row_count) return std::nullopt;
    return make_conditions(enclosing);
  }

  double estimate_row_count(const PlanPtr& input, const Bounds& bounds) {
    return context_.estimator.estimate_row_count(make_filter_plan(input, make_conditions(bounds)));
  }

  Exprs make_conditions(const Bounds& bounds) const {
    Exprs conditions;
    for (const auto& [column, is_lower, value] : bounds)
      conditions.push_back(bind_call(is_lower ? ">=" : "<=", {column, make_literal(value)}, context_.settings));
    return conditions;
  }

  OptimizerContext& context_;
};

}  // namespace

bool is_fusable(const ExprPtr& expr, const Settings& settings) {
  const auto has_other_settings = [&](const ExprPtr& subexpression) {
    const BindInfo* info = subexpression->kernel ? subexpression->kernel->bind_info.get() : nullptr;
    return info && !info->has_same_settings(settings);
  };
  return is_deterministic(expr) && !expr->summary.has_udf && !any_subexpression(expr, has_other_settings);
}

std::optional<std::string> get_fusion_key(const PlanPtr& plan, const Settings& settings) {
  check_stack_depth();
  if (const auto* scan = plan->as<plan::Scan>()) {
    const std::string snapshot = scan->table->get_snapshot_key();
    return snapshot.empty() ? fmt::format("{}", fmt::ptr(scan->table.get()))
                            : fmt::format("{}:{}", snapshot.size(), snapshot);
  }
  if (!std::ranges::all_of(get_used_exprs(*plan), [&](const ExprPtr& expr) { return is_fusable(expr, settings); }))
    return std::nullopt;
  if (plan->as<plan::Filter>() || plan->as<plan::Project>()) return get_fusion_key(plan->input(), settings);
  const auto* join = plan->as<plan::Join>();
  if (!join || (join->type != JoinType::Inner && join->type != JoinType::Semi && join->type != JoinType::Anti) ||
      (join->origin && join->origin->preserves_order))
    return std::nullopt;
  const std::optional<std::string> left = get_fusion_key(plan->left(), settings);
  const std::optional<std::string> right = left ? get_fusion_key(plan->right(), settings) : std::nullopt;
  if (!right) return std::nullopt;
  return fmt::format("({} {} {})", *left, get_join_type_name(join->type), *right);
}

std::optional<FusedPlan> fuse_plans(std::span<const PlanPtr> plans, OptimizerContext& context) {
  return PlanFuser(context).fuse({plans.begin(), plans.end()});
}

Exprs make_membership_conditions(std::span<const Exprs> members) {
  if (std::ranges::any_of(members, &Exprs::empty)) return {};
  Exprs disjuncts;
  for (const Exprs& member : members) {
    ExprPtr disjunct = make_conjunction(member);
    if (!contains_expr(disjuncts, disjunct)) disjuncts.push_back(std::move(disjunct));
  }
  return {make_disjunction(std::move(disjuncts))};
}

}  // namespace tenon
