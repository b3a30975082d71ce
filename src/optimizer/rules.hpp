#pragma once

#include "optimizer/optimizer_context.hpp"
#include "plan/plan.hpp"

// Each rule is a pure function from a plan to an equivalent plan. optimizer.cpp lists them in order.
namespace tenon {

PlanPtr bind_query_constants(const PlanPtr& plan, OptimizerContext& context);
PlanPtr decorrelate(const PlanPtr& plan, OptimizerContext& context);
PlanPtr remove_unobserved_sorts(const PlanPtr& plan, OptimizerContext& context);
PlanPtr simplify_expressions(const PlanPtr& plan, OptimizerContext& context);
PlanPtr push_filters(const PlanPtr& plan, OptimizerContext& context);
PlanPtr aggregate_from_metadata(const PlanPtr& plan, OptimizerContext& context);
PlanPtr limit_existence_tests(const PlanPtr& plan, OptimizerContext& context);
PlanPtr reorder_joins(const PlanPtr& plan, OptimizerContext& context);
PlanPtr remove_empty_union_inputs(const PlanPtr& plan, OptimizerContext& context);
PlanPtr convert_to_anti_joins(const PlanPtr& plan, OptimizerContext& context);
PlanPtr remove_redundant_joins(const PlanPtr& plan, OptimizerContext& context);
PlanPtr merge_aggregates(const PlanPtr& plan, OptimizerContext& context);
PlanPtr convert_to_semi_joins(const PlanPtr& plan, OptimizerContext& context);
PlanPtr reduce_exists_inputs(const PlanPtr& plan, OptimizerContext& context);
PlanPtr push_aggregates(const PlanPtr& plan, OptimizerContext& context);
PlanPtr remove_redundant_aggregates(const PlanPtr& plan, OptimizerContext& context);
PlanPtr infer_range_predicates(const PlanPtr& plan, OptimizerContext& context);
PlanPtr push_limits(const PlanPtr& plan, OptimizerContext& context);
PlanPtr push_top_n(const PlanPtr& plan, OptimizerContext& context);
PlanPtr split_distinct_aggregates(const PlanPtr& plan, OptimizerContext& context);

/// Moves input_file_name() below the nodes that resolve_partitions adds, since the name is only known during a scan.
PlanPtr capture_file_names(const PlanPtr& plan);
/// Returns conjuncts that are all true exactly when `condition` is true. A NULL result may become FALSE.
Exprs simplify_condition(const ExprPtr& condition, const Settings& settings);

}  // namespace tenon
