#include "optimizer/rules/plan_source_reads.hpp"

#include <algorithm>
#include <ranges>

#include "optimizer/comparisons.hpp"
#include "optimizer/rules.hpp"
#include "optimizer/source_filters.hpp"
#include "plan/node_exprs.hpp"

namespace tenon {
namespace {

class SourceReadPlanner {
 public:
  explicit SourceReadPlanner(const Settings& settings) : settings_(settings) {}

  /// `conditions` are those of the filters above `node`.
  PlanPtr rewrite(const PlanPtr& node, Exprs conditions) {
    check_stack_depth();
    if (const UserSource* source = find_user_source(*node))
      return plan_read(*source, *node->as<plan::Scan>(), conditions);
    const auto* filter = node->as<plan::Filter>();
    if ((!filter && !node->as<plan::Project>()) || !has_deterministic_exprs(*node))
      return map_inputs(node, [&](const PlanPtr& input) { return rewrite(input, {}); });
    if (!filter) return with_inputs(node, {rewrite(node->input(), std::move(conditions))});

    conditions.insert_range(conditions.begin(), filter->conditions);
    const PlanPtr input = rewrite(node->input(), std::move(conditions));
    Exprs remaining = filter->conditions;
    std::erase_if(remaining, [&](const ExprPtr& condition) { return applied_conditions_.erase(condition) > 0; });
    return make_filter_plan(input, remaining);
  }

 private:
  PlanPtr plan_read(const UserSource& source, const plan::Scan& scan, const Exprs& conditions) {
    std::vector<SourceFilter> filters = infer_non_null_filters(scan, conditions);
    // The index of the filter that is equivalent to a condition.
    std::vector<std::pair<std::size_t, ExprPtr>> equivalents;
    for (const ExprPtr& condition : conditions) {
      const Exprs conjuncts = simplify_condition(condition, settings_);
      for (const ExprPtr& conjunct : conjuncts) {
        const TranslatedCondition translated = translate_condition(scan, conjunct, settings_);
        if (translated.is_equivalent && conjuncts.size() == 1) equivalents.emplace_back(filters.size(), condition);
        filters.append_range(translated.filters);
      }
    }
    const SourceRead read = source.plan_read(scan.columns, filters, settings_);
    for (const auto& [index, condition] : equivalents) {
      if (read.is_filter_applied[index]) applied_conditions_.insert(condition);
    }
    return read.plan;
  }

  static std::vector<SourceFilter> infer_non_null_filters(const plan::Scan& scan, const Exprs& conditions) {
    std::vector<SourceFilter> filters;
    for (const auto& [column, field] : std::views::zip(scan.columns, scan.table->schema().fields)) {
      const auto rejects_null = [&](const ExprPtr& condition) {
        return !condition->is_call("isnotnull") && rejects_nulls(condition, {column->id});
      };
      if (field.nullable && std::ranges::any_of(conditions, rejects_null))
        filters.push_back({"IsNotNull", {field.name}});
    }
    return filters;
  }

  const Settings& settings_;
  absl::flat_hash_set<ExprPtr> applied_conditions_;
};

}  // namespace

PlanPtr plan_source_reads(const PlanPtr& plan, const Settings& settings) {
  return SourceReadPlanner(settings).rewrite(plan, {});
}

}  // namespace tenon
