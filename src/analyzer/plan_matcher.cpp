#include "analyzer/plan_matcher.hpp"

#include <algorithm>
#include <ranges>

#include "catalog/column_filter.hpp"
#include "common/errors.hpp"

namespace tenon {
namespace {

bool is_same_table(const TableProviderPtr& left, const TableProviderPtr& right) {
  constexpr std::size_t kSplitBytes = std::size_t{1} << 40;
  if (left == right) return true;
  const auto splits = left->serialize_splits({}, kSplitBytes, 1);
  return splits && splits == right->serialize_splits({}, kSplitBytes, 1);
}

/// Compares the properties that neither `describe` nor the expressions show.
bool has_same_hidden_properties(const Plan& left, const Plan& right) {
  if (const auto* scan = left.as<plan::Scan>()) return is_same_table(scan->table, right.as<plan::Scan>()->table);
  if (const auto* generate = left.as<plan::Generate>()) return generate->outer == right.as<plan::Generate>()->outer;
  if (const auto* sort = left.as<plan::Sort>()) return sort->is_global == right.as<plan::Sort>()->is_global;
  if (const auto* join = left.as<plan::Join>(); join && join->as_of) return false;
  return !left.as<plan::Window>() && !left.as<plan::MapBatches>() && !left.as<plan::Repartition>();
}

/// If one of `earlier_nodes` is the same subquery as `node`, adds its columns to `matcher` and returns true.
bool match_earlier_subquery(const PendingNodes& earlier_nodes, const PendingNode& node, PlanMatcher& matcher) {
  const auto to_plan = [](const PendingNode& pending) { return Plan{.node = pending.node, .inputs = {}, .depth = 1}; };
  for (const PendingNode& earlier : earlier_nodes) {
    PlanMatcher extended = matcher;
    if (earlier.right && extended.match_plans(earlier.right, node.right) &&
        extended.match_nodes(to_plan(earlier), to_plan(node))) {
      matcher = std::move(extended);
      return true;
    }
  }
  return false;
}

}  // namespace

ExprPtr PlanMatcher::map(const ExprPtr& expr) const {
  return rewrite(expr, [&](const ExprPtr& subexpression) {
    const auto found = subexpression->is_column() ? columns_.find(subexpression->id) : columns_.end();
    return found == columns_.end() ? nullptr : with_nullability(found->second, subexpression->nullable);
  });
}

PlanPtr PlanMatcher::map(const PlanPtr& plan) const {
  return map_exprs(plan, [&](const ExprPtr& expr) { return map(expr); });
}

bool PlanMatcher::add_defined_columns(const Plan& left, const Plan& right) {
  const Exprs left_columns = get_defined_columns(left);
  const Exprs right_columns = get_defined_columns(right);
  for (const auto& [from, to] : std::views::zip(right_columns, left_columns)) columns_[from->id] = to;
  return left_columns.size() == right_columns.size();
}

bool PlanMatcher::match_plans(const PlanPtr& left, const PlanPtr& right) {
  check_stack_depth();
  const auto match_inputs = [&](const PlanPtr& first, const PlanPtr& second) { return match_plans(first, second); };
  return left == right || (std::ranges::equal(left->inputs, right->inputs, match_inputs) && match_nodes(*left, *right));
}

bool PlanMatcher::match_nodes(const Plan& left, const Plan& right) {
  if (left.node.index() != right.node.index() || !add_defined_columns(left, right)) return false;
  // Copies of a node share its cache slot.
  if (left.cache_slot && left.cache_slot == right.cache_slot) return true;
  Plan mapped = right;
  const auto map_in_place = [&](ExprPtr& expr) { expr = map(expr); };
  visit_exprs(mapped.node, map_in_place, map_in_place);
  return describe(left.node) == describe(mapped.node) &&
         std::ranges::equal(get_used_exprs(left), get_used_exprs(mapped), is_same_expr) &&
         has_same_hidden_properties(left, right);
}

void reuse_equal_subqueries(const PendingNodes& earlier_nodes, PendingNodes& nodes, Exprs& exprs) {
  PlanMatcher matcher;
  PendingNodes remaining_nodes;
  for (const PendingNode& node : nodes) {
    if (!node.right || !match_earlier_subquery(earlier_nodes, node, matcher)) remaining_nodes.push_back(node);
  }
  if (remaining_nodes.size() == nodes.size()) return;
  const auto map_in_place = [&](ExprPtr& expr) { expr = matcher.map(expr); };
  std::ranges::for_each(exprs, map_in_place);
  for (PendingNode& node : remaining_nodes) visit_exprs(node.node, map_in_place, [](ExprPtr&) {});
  nodes = std::move(remaining_nodes);
}

}  // namespace tenon
