#include <algorithm>
#include <ranges>

#include "analyzer/analyzer.hpp"
#include "analyzer/plan_matcher.hpp"
#include "common/errors.hpp"

// DataFrame.zip joins nothing: it applies the projections of both sides to the relation that they share.
namespace tenon {
namespace {

/// Whether `node` only adds columns to its first input, as a select list does.
bool is_projection(const Plan& node) {
  const auto* join = node.as<plan::Join>();
  return node.as<plan::Project>() || (join && (join->type == JoinType::Single || join->type == JoinType::Mark));
}

struct ProjectionChain {
  explicit ProjectionChain(PlanPtr plan) : base(std::move(plan)) {
    for (; is_projection(*base); base = PlanPtr(base->input())) projections.push_back(base);
  }

  PlanPtr base;
  /// From the last to the first.
  std::vector<PlanPtr> projections;
};

/// Whether the two nodes are one projection, which must be evaluated once if it is random.
bool is_same_projection(const Plan& left, const Plan& right) {
  return left.cache_slot == right.cache_slot ||
         (left.as<plan::Project>() &&
          get_column_ids(get_defined_columns(left)) == get_column_ids(get_defined_columns(right)));
}

}  // namespace

AnalyzedRelationPtr analyze_zip(const std::vector<ast::RelationPtr>& inputs, const QueryScope& context) {
  const AnalyzedRelationPtr left = analyze_relation(inputs[0], context);
  const AnalyzedRelationPtr right = analyze_relation(inputs[1], context);
  const ProjectionChain left_chain(left->plan);
  const ProjectionChain right_chain(right->plan);
  PlanMatcher matcher;
  if (!matcher.match_plans(left_chain.base, right_chain.base)) {
    throw_error("ZIP_PLANS_NOT_MERGEABLE",
                "The two DataFrames of zip() must be projections of the same DataFrame. To pair the rows of others, "
                "join them on zipWithIndex().");
  }
  AnalyzedRelation result{.plan = left->plan, .visible = left->visible, .sources = {left, right}};
  for (const PlanPtr& projection : right_chain.projections | std::views::reverse) {
    const auto shared = std::ranges::find_if(
        left_chain.projections, [&](const PlanPtr& other) { return is_same_projection(*other, *projection); });
    if (shared != left_chain.projections.end()) {
      const bool is_join = projection->inputs.size() > 1;
      matcher.add_defined_columns(**shared, *projection);
      if (is_join) matcher.match_plans((*shared)->right(), projection->right());
      continue;
    }
    std::vector<PlanPtr> projection_inputs{result.plan};
    if (projection->inputs.size() > 1)
      projection_inputs.push_back(
          transform_up(projection->right(), [&](const PlanPtr& node) { return matcher.map(node); }));
    result.plan = with_inputs(matcher.map(projection), std::move(projection_inputs));
  }
  for (const NamePtr& named : right->visible)
    result.visible.push_back(replace_column(named, matcher.map(named->column)));
  return make_analyzed(std::move(result));
}

}  // namespace tenon
