#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "common/errors.hpp"
#include "functions/bind_info.hpp"
#include "functions/functions.hpp"
#include "optimizer/column_pruning.hpp"
#include "optimizer/plan_fusion.hpp"
#include "optimizer/rules.hpp"
#include "optimizer/rules/large_inputs.hpp"
#include "plan/aggregations.hpp"
#include "plan/node_exprs.hpp"

// Aggregates that have the same keys over the same joins, with any filters, are replaced by copies of one aggregate,
// which ReuseSubplans computes once. Each copy selects its groups if the filters differ only on the keys. Otherwise
// the filters become FILTER clauses.
namespace tenon {
namespace {

/// Bounds the planning time, which is quadratic, since each member gets a copy of the merged aggregate.
constexpr std::size_t kMaxMemberCount = 32;
/// The cost of a FILTER clause for one row, where a row of any node costs 1.
constexpr double kFilterClauseCost = 0.15;
constexpr double kMaxRelativeCost = 0.8;

struct Candidate {
  const plan::Aggregate& get_aggregate() const { return *node->as<plan::Aggregate>(); }

  PlanPtr node;
  ColumnSet required_columns;
};
using Replacements = absl::flat_hash_map<PlanPtr, PlanPtr>;

std::size_t count_aggregates(const PlanPtr& node) {
  check_stack_depth();
  std::size_t count = node->as<plan::Aggregate>() ? 1 : 0;
  for (const PlanPtr& input : node->inputs) count += count_aggregates(input);
  return count;
}

void collect_candidates(const PlanPtr& node, const ColumnSet& required_columns, std::vector<Candidate>& candidates) {
  check_stack_depth();
  if (is_unused(*node, required_columns)) return collect_candidates(node->input(), required_columns, candidates);
  if (node->as<plan::Aggregate>()) candidates.push_back({node, required_columns});
  const ColumnSet input_columns =
      get_required_input_columns(*prune_unused_columns(node, required_columns), required_columns);
  for (const PlanPtr& input : node->inputs) collect_candidates(input, input_columns, candidates);
}

bool is_mergeable(const PlanPtr& node, const Settings& settings) {
  const auto is_builtin = [&](const plan::Aggregation& aggregation) {
    const BindInfo* bind_info = aggregation.function.bind_info.get();
    return bind_info && bind_info->kind == BindInfo::Kind::Call && bind_info->has_same_settings(settings);
  };
  return std::ranges::all_of(node->as<plan::Aggregate>()->aggregations, is_builtin) &&
         std::ranges::all_of(get_used_exprs(*node), [&](const ExprPtr& expr) { return is_fusable(expr, settings); });
}

bool has_large_scan(const PlanPtr& node, OptimizerContext& context) {
  if (node->inputs.empty()) return is_large(node, context);
  return std::ranges::any_of(node->inputs, [&](const PlanPtr& input) { return has_large_scan(input, context); });
}

/// The joins are not ordered yet, so this counts the rows of the scans, and those of `node`.
double estimate_cost(const PlanPtr& node, CardinalityEstimator& estimator) {
  double cost = estimator.estimate_row_count(node);
  transform_up(node, [&](const PlanPtr& descendant) {
    if (descendant->inputs.empty()) cost += estimator.estimate_row_count(descendant);
    return descendant;
  });
  return cost;
}

class AggregateMerger {
 public:
  AggregateMerger(std::span<const Candidate> members, FusedPlan input, OptimizerContext& context)
      : members_(members), input_(std::move(input)), context_(context) {}

  /// Returns false if the keys differ, or can fail for the rows of another member.
  bool merge_keys() {
    const Exprs values = get_key_values(0);
    for (std::size_t i = 1; i < members_.size(); ++i) {
      if (!std::ranges::equal(get_key_values(i), values, is_same_expr)) return false;
    }
    if (input_.differing_filter_count > 0 && std::ranges::any_of(values, can_fail)) return false;
    for (const ExprPtr& value : values) aggregate_.keys.push_back(add_input_column("key", value));
    return get_column_ids(aggregate_.keys).size() == values.size();
  }

  void merge_aggregations() {
    std::vector<Exprs> member_conditions;
    for (const FusedPlan::Member& member : input_.members) member_conditions.push_back(member.conditions);
    differs_only_on_keys_ = std::ranges::all_of(member_conditions, [&](const Exprs& conditions) {
      return refers_only_to(make_conjunction(conditions), get_column_ids(aggregate_.keys));
    });
    if (differs_only_on_keys_ && input_.differing_filter_count > 1)
      input_.plan = make_filter_plan(input_.plan, make_membership_conditions(member_conditions));
    for (std::size_t i = 0; i < members_.size(); ++i) outputs_.push_back(merge_member(i));
  }

  bool is_cheaper() const {
    double separate_cost = 0;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      if (!repeats_earlier_member(i)) separate_cost += estimate_cost(members_[i].node->input(), context_.estimator);
    }
    const auto filter_count = static_cast<double>(std::ranges::count_if(
        aggregate_.aggregations, [](const plan::Aggregation& aggregation) { return bool(aggregation.filter); }));
    const double filter_cost = kFilterClauseCost * filter_count * context_.estimator.estimate_row_count(input_.plan);
    return estimate_cost(input_.plan, context_.estimator) + filter_cost < kMaxRelativeCost * separate_cost;
  }

  void add_replacements(Replacements& replacements) const {
    const PlanPtr merged = make_plan(aggregate_, {make_project_plan(input_.plan, input_assignments_)});
    for (std::size_t i = 0; i < members_.size(); ++i) {
      Substitution new_columns;
      const PlanPtr copy = copy_with_new_ids(merged, new_columns);
      MemberOutput output = outputs_[i];
      for (ExprPtr& condition : output.conditions) condition = substitute(condition, new_columns);
      for (plan::Assignment& assignment : output.assignments)
        assignment.value = substitute(assignment.value, new_columns);
      replacements[members_[i].node] = make_project_plan(make_filter_plan(copy, output.conditions), output.assignments);
    }
  }

 private:
  /// Selects the groups of one member from the merged aggregate, and defines its columns.
  struct MemberOutput {
    Exprs conditions;
    std::vector<plan::Assignment> assignments;
  };

  Exprs get_key_values(std::size_t member_index) const {
    Exprs values = members_[member_index].get_aggregate().keys;
    for (ExprPtr& value : values) value = substitute(value, input_.members[member_index].columns);
    return values;
  }

  plan::Aggregation map_to_input(plan::Aggregation aggregation, std::size_t member_index) const {
    const Substitution& columns = input_.members[member_index].columns;
    for (ExprPtr& arg : aggregation.function.args) arg = substitute(arg, columns);
    if (aggregation.filter) aggregation.filter = substitute(aggregation.filter, columns);
    return aggregation;
  }

  ExprPtr add_input_column(std::string name, const ExprPtr& value) {
    if (value->is_column()) return value;
    for (const plan::Assignment& assignment : input_assignments_) {
      if (is_same_expr(assignment.value, value)) return assignment.column;
    }
    return input_assignments_.emplace_back(make_column(std::move(name), value->type), value).column;
  }

  ExprPtr add_aggregation(plan::Aggregation aggregation) {
    for (const plan::Aggregation& existing : aggregate_.aggregations) {
      if (is_same_aggregation(existing, aggregation)) return existing.column;
    }
    aggregation.column = make_column("merged", aggregation.function.type, aggregation.function.nullable);
    return aggregate_.aggregations.emplace_back(std::move(aggregation)).column;
  }

  /// If so, it raises no error over the rows of all members that the query would not raise.
  bool is_required_by_all(const plan::Aggregation& aggregation) const {
    for (std::size_t i = 0; i < members_.size(); ++i) {
      if (std::ranges::none_of(members_[i].get_aggregate().aggregations, [&](const plan::Aggregation& other) {
            return members_[i].required_columns.contains(other.column->id) &&
                   is_same_aggregation(map_to_input(other, i), aggregation);
          }))
        return false;
    }
    return true;
  }

  /// Restricts `aggregation` to the rows where all `conditions` hold.
  plan::Aggregation add_filter(plan::Aggregation aggregation, const Exprs& conditions) {
    if (conditions.empty()) return aggregation;
    const ExprPtr mask = add_input_column("mask", make_conjunction(conditions));
    // The operands of AND are evaluated where the earlier ones are NULL too.
    aggregation.filter = aggregation.filter ? bind_call("when", {mask, aggregation.filter}, context_.settings) : mask;
    return aggregation;
  }

  MemberOutput merge_member(std::size_t member_index) {
    const plan::Aggregate& original = members_[member_index].get_aggregate();
    const Exprs& conditions = input_.members[member_index].conditions;
    MemberOutput output;
    for (std::size_t i = 0; i < original.keys.size(); ++i)
      output.assignments.push_back({original.keys[i], aggregate_.keys[i]});
    for (const plan::Aggregation& aggregation : original.aggregations) {
      plan::Aggregation merged = map_to_input(aggregation, member_index);
      if (!differs_only_on_keys_ || !is_required_by_all(merged)) merged = add_filter(std::move(merged), conditions);
      output.assignments.push_back({aggregation.column, add_aggregation(std::move(merged))});
    }
    if (differs_only_on_keys_) {
      output.conditions = conditions;
    } else if (!original.keys.empty() && !conditions.empty()) {
      const plan::Aggregation count{nullptr, bind_aggregate("count", {make_int_literal(1)}, context_.settings)};
      const ExprPtr row_count = add_aggregation(add_filter(count, conditions));
      output.conditions = {bind_call(">", {row_count, make_long_literal(0)}, context_.settings)};
    }
    return output;
  }

  /// ReuseSubplans computes such a member once in any case.
  bool repeats_earlier_member(std::size_t member_index) const {
    const MemberOutput& output = outputs_[member_index];
    const auto have_same_value = [](const plan::Assignment& left, const plan::Assignment& right) {
      return left.value->id == right.value->id;
    };
    return std::ranges::any_of(std::span(outputs_).first(member_index), [&](const MemberOutput& earlier) {
      return std::ranges::equal(earlier.conditions, output.conditions, is_same_expr) &&
             std::ranges::equal(earlier.assignments, output.assignments, have_same_value);
    });
  }

  std::span<const Candidate> members_;
  FusedPlan input_;
  OptimizerContext& context_;
  std::vector<plan::Assignment> input_assignments_;
  plan::Aggregate aggregate_;
  bool differs_only_on_keys_ = false;
  std::vector<MemberOutput> outputs_;
};

/// Returns nullopt if `members` cannot be merged.
std::optional<AggregateMerger> try_merge(std::span<const Candidate> members, OptimizerContext& context) {
  std::vector<PlanPtr> inputs;
  for (const Candidate& member : members) inputs.push_back(member.node->input());
  std::optional<FusedPlan> input = fuse_plans(inputs, context);
  if (!input) return std::nullopt;
  AggregateMerger merger(members, *std::move(input), context);
  if (!merger.merge_keys()) return std::nullopt;
  merger.merge_aggregations();
  return merger;
}

/// Merges the first of `candidates` with those that can be merged with it, and returns the others.
std::vector<Candidate> merge_with_first(const std::vector<Candidate>& candidates, Replacements& replacements,
                                        OptimizerContext& context) {
  std::vector<Candidate> members{candidates[0]};
  std::vector<Candidate> remaining;
  for (const Candidate& candidate : std::span(candidates).subspan(1)) {
    members.push_back(candidate);
    if (members.size() <= kMaxMemberCount && try_merge(members, context)) continue;
    members.pop_back();
    remaining.push_back(candidate);
  }
  const std::optional<AggregateMerger> merger = members.size() > 1 ? try_merge(members, context) : std::nullopt;
  if (merger && merger->is_cheaper()) merger->add_replacements(replacements);
  return remaining;
}

PlanPtr replace_nodes(const PlanPtr& node, const Replacements& replacements) {
  if (const auto found = replacements.find(node); found != replacements.end()) return found->second;
  return map_inputs(node, [&](const PlanPtr& input) { return replace_nodes(input, replacements); });
}

}  // namespace

PlanPtr merge_aggregates(const PlanPtr& plan, OptimizerContext& context) {
  if (!context.is_enabled(kReuseSubplans) || plan->depth > kMaxCostedDepth || count_aggregates(plan) < 2) return plan;
  std::vector<Candidate> candidates;
  collect_candidates(plan, context.output_columns, candidates);
  std::map<std::string, std::vector<Candidate>> candidates_by_key;
  for (Candidate& candidate : candidates) {
    const std::optional<std::string> key = get_fusion_key(candidate.node->input(), context.settings);
    if (key && is_mergeable(candidate.node, context.settings)) candidates_by_key[*key].push_back(std::move(candidate));
  }
  Replacements replacements;
  for (auto& [key, group] : candidates_by_key) {
    while (group.size() > 1 && has_large_scan(group[0].node, context))
      group = merge_with_first(group, replacements, context);
  }
  return replacements.empty() ? plan : replace_nodes(plan, replacements);
}

}  // namespace tenon
