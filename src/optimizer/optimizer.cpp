#include "optimizer/optimizer.hpp"

#include "optimizer/rules.hpp"
#include "optimizer/rules/check_cartesian_products.hpp"
#include "optimizer/rules/resolve_partitions.hpp"

namespace tenon {
namespace {

PlanPtr resolve_observed_partitions(const PlanPtr& plan, OptimizerContext& context) {
  return resolve_partitions(plan, PartitionDemand::None, context.settings).plan;
}

constexpr OptimizerRule kRules[] = {
    {.name = "ResolvePartitions", .apply = resolve_observed_partitions, .is_required = true},
    {.name = "BindQueryConstants", .apply = bind_query_constants, .is_required = true},
    {.name = "Decorrelate", .apply = decorrelate, .is_required = true},
    {.name = "RemoveUnobservedSorts", .apply = remove_unobserved_sorts, .is_required = true},
    {.name = "CheckCartesianProducts", .apply = check_cartesian_products, .is_required = true},
    {.name = "SimplifyExpressions", .apply = simplify_expressions},
    {.name = "PushFilters", .apply = push_filters},
    {.name = "RemoveEmptyUnionInputs", .apply = remove_empty_union_inputs},
    {.name = "ConvertToAntiJoins", .apply = convert_to_anti_joins},
    {.name = "RemoveRedundantJoins", .apply = remove_redundant_joins},
    {.name = "AggregateFromMetadata", .apply = aggregate_from_metadata},
    {.name = "MergeAggregates", .apply = merge_aggregates},
    {.name = "LimitExistenceTests", .apply = limit_existence_tests},
    {.name = "ReorderJoins", .apply = reorder_joins},
    {.name = "ConvertToSemiJoins", .apply = convert_to_semi_joins},
    {.name = "ReduceExistsInputs", .apply = reduce_exists_inputs},
    {.name = "PushAggregates", .apply = push_aggregates},
    {.name = "InferRangePredicates", .apply = infer_range_predicates},
    {.name = "PushLimits", .apply = push_limits},
    {.name = "PushTopN", .apply = push_top_n},
    {.name = "SplitDistinctAggregates", .apply = split_distinct_aggregates},
    {.name = "RemoveRedundantAggregates", .apply = remove_redundant_aggregates},
};

}  // namespace

std::span<const OptimizerRule> get_optimizer_rules() { return kRules; }

PlanPtr optimize(const Query& query, OptimizerContext& context) {
  context.output_columns = get_column_ids(query.columns);
  PlanPtr plan = query.plan;
  for (const OptimizerRule& rule : kRules) {
    if (rule.is_required || context.is_enabled(rule.name)) plan = rule.apply(plan, context);
  }
  return plan;
}

}  // namespace tenon
