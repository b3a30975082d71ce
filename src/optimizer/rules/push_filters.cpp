#include <algorithm>

#include "common/errors.hpp"
#include "common/extract_if.hpp"
#include "functions/functions.hpp"
#include "optimizer/comparisons.hpp"
#include "optimizer/implied_conditions.hpp"
#include "optimizer/rules.hpp"
#include "plan/column_values.hpp"
#include "plan/exhaustive_visitor.hpp"
#include "plan/node_exprs.hpp"

// Moves each condition down to the lowest node that has its columns. One that spans a join's inputs becomes a join
// condition.
namespace tenon {
namespace {

Exprs extract_referencing_only(Exprs& conditions, const ColumnSet& columns) {
  return extract_if(conditions, [&](const ExprPtr& condition) { return refers_only_to(condition, columns); });
}

/// Returns `type` without null extension on a side whose null-extended rows a filter above rejects.
JoinType simplify_outer_join_type(JoinType type, bool rejects_left_nulls, bool rejects_right_nulls) {
  if (type != JoinType::Left && type != JoinType::Right && type != JoinType::Full) return type;
  const bool left = is_left_nullable(type) && !rejects_left_nulls;
  const bool right = is_right_nullable(type) && !rejects_right_nulls;
  if (left) return right ? JoinType::Full : JoinType::Right;
  return right ? JoinType::Left : JoinType::Inner;
}

/// Where a.k = b.k, a test of a.k against a constant holds for b.k too.
Exprs infer_transitive_conditions(const Exprs& source_conditions, const Exprs& join_conditions, const ColumnSet& from,
                                  const ColumnSet& to) {
  Exprs inferred;
  for (const ExprPtr& equality : join_conditions) {
    const auto keys = match_equi_join_keys(equality, from, to);
    if (!keys || !keys->first->is_column() || !keys->second->is_column()) continue;
    for (const ExprPtr& condition : source_conditions) {
      const std::vector<ColumnComparison> comparisons = extract_column_comparisons(condition);
      if (!comparisons.empty() && comparisons[0].column->id == keys->first->id)
        inferred.push_back(substitute(condition, {{keys->first->id, keys->second}}));
    }
  }
  return inferred;
}

/// Whether one of the nearest joins in `node` can extend `column` with NULLs.
bool is_null_extended(const PlanPtr& node, ColumnId column, std::size_t max_depth) {
  if (max_depth == 0) return false;
  if (const auto* join = node->as<plan::Join>()) {
    if (is_left_nullable(join->type) && get_output_ids(node->left()).contains(column)) return true;
    if (is_right_nullable(join->type) && get_output_ids(node->right()).contains(column)) return true;
  } else if (!node->as<plan::Filter>() && !node->as<plan::Project>()) {
    return false;
  }
  return std::ranges::any_of(node->inputs,
                             [&](const PlanPtr& input) { return is_null_extended(input, column, max_depth - 1); });
}

/// A key that a join requires to be non-NULL turns an outer join in `input`, whose columns are `columns`, into an inner
/// one.
Exprs infer_non_null_keys(const Exprs& join_conditions, const PlanPtr& input, const ColumnSet& columns,
                          const Settings& settings) {
  constexpr std::size_t kMaxOuterJoinDepth = 16;
  Exprs inferred;
  for (const ExprPtr& condition : join_conditions) {
    if (!condition->is_call("=")) continue;
    for (const ExprPtr& operand : condition->args) {
      const ExprPtr key = strip_widening_cast(operand);
      if (key->is_column() && key->nullable && columns.contains(key->id) &&
          is_null_extended(input, key->id, kMaxOuterJoinDepth))
        inferred.push_back(bind_call("isnotnull", {key}, settings));
    }
  }
  return inferred;
}

class FilterPushdown {
 public:
  explicit FilterPushdown(const Settings& settings) : settings_(settings) {}

  /// Returns `node` filtered by `conditions`, which must be deterministic.
  PlanPtr push(const PlanPtr& node, Exprs conditions) const {
    check_stack_depth();
    const auto push_none = [&] { return push_below(node, {}, conditions); };
    if (!has_deterministic_exprs(*node)) return push_none();
    const auto push_independent = [&] {
      const Exprs pushed = extract_independent_conditions(*node, conditions);
      return push_below(node, pushed, conditions);
    };
    // A condition on the keys alone removes entire groups or partitions.
    const auto push_on_keys = [&](const Exprs& keys) {
      const Exprs pushed = extract_referencing_only(conditions, get_column_ids(keys));
      return push_below(node, pushed, conditions);
    };
    return std::visit(ExhaustiveVisitor{
                          [&](const plan::Filter& filter) {
                            conditions.insert(conditions.begin(), filter.conditions.begin(), filter.conditions.end());
                            return push(node->input(), std::move(conditions));
                          },
                          [&](const plan::Project& project) {
                            inline_cheap_values(project, conditions);
                            return push_independent();
                          },
                          [&](const plan::Join& join) { return push_into_join(join, *node, std::move(conditions)); },
                          [&](const plan::Union& union_node) { return push_into_union(union_node, *node, conditions); },
                          [&](const plan::Aggregate& aggregate) {
                            return aggregate.keys.empty() ? push_none() : push_on_keys(aggregate.keys);
                          },
                          [&](const plan::Window& window) { return push_on_keys(window.partition_keys); },
                          [&](const plan::Sort&) { return push_independent(); },
                          [&](const plan::Expand&) { return push_independent(); },
                          [&](const plan::Generate&) { return push_independent(); },
                          [&](const plan::Repartition&) { return push_independent(); },
                          [&](const plan::SplitPartitions&) { return push_independent(); },
                          [&](const plan::Scan&) { return push_none(); },
                          [&](const plan::Limit&) { return push_none(); },
                          [&](const plan::MapBatches&) { return push_none(); },
                          [&](const plan::NumberRows&) { return push_none(); },
                          [&](const plan::Write&) { return push_none(); },
                      },
                      node->node);
  }

 private:
  /// Returns `node` with `pushed` applied to its inputs and `remaining` to its output.
  PlanPtr push_below(const PlanPtr& node, const Exprs& pushed, const Exprs& remaining) const {
    return make_filter_plan(map_inputs(node, [&](const PlanPtr& input) { return push(input, pushed); }), remaining);
  }

  void inline_cheap_values(const plan::Project& project, Exprs& conditions) const {
    Substitution values;
    for (std::size_t i = 0; i < project.assignments.size() && !conditions.empty(); ++i) {
      const auto& [column, value] = project.assignments[i];
      if (value->args.empty()) values[column->id] = substitute(value, values);
    }
    for (const ExprPtr& condition : std::exchange(conditions, {})) {
      const ExprPtr inlined = substitute(condition, values);
      conditions.append_range(is_constant(inlined) ? simplify_condition(inlined, settings_) : Exprs{inlined});
    }
  }

  /// Removes and returns the conditions that reference no column that `node` defines.
  static Exprs extract_independent_conditions(const Plan& node, Exprs& conditions) {
    if (conditions.empty()) return {};
    const ColumnSet added = get_column_ids(get_defined_columns(node));
    // A condition that can fail is not pushed past an earlier blocked condition, which may guard it.
    bool has_blocked_condition = false;
    return extract_if(conditions, [&](const ExprPtr& condition) {
      const bool is_blocked = refers_to_any(condition, added) || (has_blocked_condition && can_fail(condition));
      has_blocked_condition |= is_blocked;
      return !is_blocked;
    });
  }

  PlanPtr push_into_union(const plan::Union& union_node, const Plan& node, const Exprs& conditions) const {
    std::vector<PlanPtr> inputs;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Substitution values = conditions.empty() ? Substitution() : get_union_sources(union_node, i);
      inputs.push_back(
          push(node.inputs[i], simplify_condition(substitute(make_conjunction(conditions), values), settings_)));
    }
    return make_plan(union_node, std::move(inputs));
  }

  /// WHERE EXISTS is a semi join and WHERE NOT EXISTS an anti join. The mark is then a constant, which is returned.
  static std::vector<plan::Assignment> convert_mark_join(plan::Join& join, Exprs& conditions) {
    for (const bool value : {true, false}) {
      const auto tests_mark = [&](const ExprPtr& condition) {
        return value ? condition->id == join.mark->id
                     : condition->is_call("not") && condition->args[0]->id == join.mark->id;
      };
      if (std::erase_if(conditions, tests_mark) == 0) continue;
      join.type = value ? JoinType::Semi : JoinType::Anti;
      return {{std::exchange(join.mark, nullptr), make_boolean_literal(value)}};
    }
    return {};
  }

  PlanPtr push_into_join(plan::Join join, const Plan& node, Exprs parent_conditions) const {
    std::vector<plan::Assignment> constant_mark;
    if (join.mark) constant_mark = convert_mark_join(join, parent_conditions);
    const ColumnSet left = get_output_ids(node.left());
    const ColumnSet right = get_output_ids(node.right());
    const auto rejects_nulls_in = [&](const ColumnSet& side) {
      return std::ranges::any_of(parent_conditions,
                                 [&](const ExprPtr& condition) { return rejects_nulls(condition, side); });
    };
    if (!join.ranks_matches())
      join.type = simplify_outer_join_type(join.type, rejects_nulls_in(left), rejects_nulls_in(right));
    if (join.type == JoinType::Inner) join.conditions.append_range(std::exchange(parent_conditions, {}));

    // Parent conditions can be pushed to a side that is not null-extended. Join conditions can be pushed to a side
    // whose unmatched rows are dropped.
    const bool left_needs_match = !keeps_unmatched_left(join.type);
    const bool right_needs_match = !is_left_nullable(join.type);
    Exprs left_conditions = left_needs_match ? extract_referencing_only(join.conditions, left) : Exprs{};
    Exprs right_conditions = right_needs_match ? extract_referencing_only(join.conditions, right) : Exprs{};
    if (!is_left_nullable(join.type)) left_conditions.append_range(extract_referencing_only(parent_conditions, left));
    if (join.type == JoinType::Right) right_conditions.append_range(extract_referencing_only(parent_conditions, right));

    const Exprs inferred_left_conditions =
        left_needs_match ? infer_conditions(join.conditions, right_conditions, right, left) : Exprs{};
    if (right_needs_match)
      right_conditions.append_range(infer_conditions(join.conditions, left_conditions, left, right));
    left_conditions.append_range(inferred_left_conditions);
    if (left_needs_match)
      left_conditions.append_range(infer_non_null_keys(join.conditions, node.left(), left, settings_));
    if (right_needs_match)
      right_conditions.append_range(infer_non_null_keys(join.conditions, node.right(), right, settings_));
    const PlanPtr joined = make_plan(std::move(join), {push(node.left(), std::move(left_conditions)),
                                                       push(node.right(), std::move(right_conditions))});
    return make_filter_plan(make_project_plan(joined, std::move(constant_mark)), parent_conditions);
  }

  static Exprs infer_conditions(const Exprs& join_conditions, const Exprs& source_conditions, const ColumnSet& from,
                                const ColumnSet& to) {
    Exprs conditions = infer_transitive_conditions(source_conditions, join_conditions, from, to);
    for (const ExprPtr& condition : join_conditions) {
      if (ExprPtr inferred = infer_from_disjunction(condition, to)) conditions.push_back(std::move(inferred));
    }
    return conditions;
  }

  const Settings& settings_;
};

}  // namespace

PlanPtr push_filters(const PlanPtr& plan, OptimizerContext& context) {
  return FilterPushdown(context.settings).push(plan, {});
}

}  // namespace tenon
