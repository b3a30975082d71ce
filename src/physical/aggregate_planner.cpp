#include "physical/aggregate_planner.hpp"

#include <algorithm>

#include "functions/aggregate/holistic.hpp"
#include "physical/project_planner.hpp"
#include "plan/node_exprs.hpp"

namespace tenon {
namespace {

using Mode = plan::Aggregate::Mode;

/// For an input of at most this many batches, a second aggregate costs more than it saves.
constexpr std::size_t kMaxSmallAggregateBatchCount = 2;

/// Moves the arguments that compute strings or nested values to a projection above `input`, because a projection
/// bounds the memory of its evaluation. An argument with a FILTER stays, since it must not be evaluated for every row.
PhysicalPlanPtr project_arguments(plan::Aggregate& aggregate, const PhysicalPlanPtr& input) {
  if (aggregate.mode == Mode::Final) return input;
  std::vector<plan::Assignment> assignments;
  for (plan::Aggregation& aggregation : aggregate.aggregations) {
    for (ExprPtr& arg : aggregation.function.args) {
      if (aggregation.filter || !computes_payload(arg)) continue;
      const auto existing = std::ranges::find_if(assignments, [&](const plan::Assignment& assignment) {
        return is_deterministic(arg) && is_same_expr(assignment.value, arg);
      });
      if (existing != assignments.end()) {
        arg = existing->column;
        continue;
      }
      assignments.push_back({.column = make_column("argument", arg->type, arg->nullable), .value = arg});
      arg = assignments.back().column;
    }
  }
  if (assignments.empty()) return input;
  return plan_project({{.assignments = std::move(assignments)}}, input, with_references({}, get_used_exprs(aggregate)));
}

/// Whether each projection only replaces keys by literals, and ends with an index that separates its groups from the
/// others.
bool expands_grouping_sets(const plan::Expand& expand) {
  std::int64_t set_index = 0;
  return std::ranges::all_of(expand.projections, [&](const Exprs& values) {
    return is_same_expr(values.back(), make_long_literal(++set_index)) &&
           std::ranges::all_of(values, [](const ExprPtr& value) { return value->is_column() || value->is_literal(); });
  });
}

}  // namespace

DataType get_state_type(const plan::Aggregation& aggregation) {
  if (aggregation.distinct) {
    // The state of a DISTINCT aggregate is the array of its distinct arguments.
    StructType arguments;
    for (const ExprPtr& arg : aggregation.function.args) arguments.add("", arg->type);
    return DataType::array(DataType::structOf(arguments.fields));
  }
  const std::unique_ptr<Accumulator> accumulator = aggregation.function.create_accumulator();
  accumulator->resize(1);
  return accumulator->take_state().type;
}

AggregatePhases split_into_phases(plan::Aggregate aggregate) {
  for (plan::Aggregation& aggregation : aggregate.aggregations)
    aggregation.state = make_column("partial", get_state_type(aggregation));
  AggregatePhases phases{.partial = aggregate, .final = aggregate};
  phases.partial.mode = Mode::Partial;
  phases.final.mode = Mode::Final;
  return phases;
}

PlanPtr preaggregate_grouping_sets(const PlanPtr& node, OptimizerContext& context) {
  const plan::Aggregate& aggregate = *node->as<plan::Aggregate>();
  const PlanPtr& expand_plan = node->input();
  const auto* expand = expand_plan->as<plan::Expand>();
  if (!expand || aggregate.mode != Mode::Complete || get_column_ids(aggregate.keys) != get_column_ids(expand->columns))
    return node;

  const PlanPtr& input = expand_plan->input();
  const Exprs expanded_values = get_used_exprs(*expand_plan);
  AggregatePhases phases = split_into_phases(aggregate);
  phases.partial.keys = Layout(get_output_columns(input)).restrict_to(with_references({}, expanded_values)).columns();
  if (phases.partial.keys.empty()) return node;
  const PlanPtr partial = make_plan(std::move(phases.partial), {input});

  const auto is_function_of_input = [input_columns = get_output_ids(input)](const ExprPtr& expr) {
    return is_deterministic(expr) && refers_only_to(expr, input_columns);
  };
  if (!std::ranges::all_of(get_used_exprs(*partial), is_function_of_input) ||
      !std::ranges::all_of(expanded_values, is_function_of_input))
    return node;
  const auto max_small_row_count = static_cast<double>(kMaxSmallAggregateBatchCount * context.settings.batch_rows);
  if (context.estimator.estimate_row_count(input) <= max_small_row_count) return node;
  return make_plan(std::move(phases.final), {with_inputs(expand_plan, {partial})});
}

PlanPtr match_grouping_set_cascade(const PlanPtr& node, OptimizerContext& context) {
  const PlanPtr preaggregated = preaggregate_grouping_sets(node, context);
  if (preaggregated == node || !expands_grouping_sets(*node->input()->as<plan::Expand>())) return nullptr;
  const PlanPtr& partial = preaggregated->input()->input();
  plan::Aggregate finest = *partial->as<plan::Aggregate>();
  const auto buffers_values = [](const plan::Aggregation& call) { return call.distinct || is_holistic(call.function); };
  if (std::ranges::any_of(finest.aggregations, buffers_values)) return nullptr;
  finest.mode = Mode::Complete;
  return make_plan(std::move(finest), partial->inputs);
}

PhysicalPlanPtr plan_grouping_set_cascade(const Plan& node, const Plan& finest, const PhysicalPlanPtr& input,
                                          bool preserves_order) {
  PhysicalPlan cascade = *plan_aggregate(*finest.as<plan::Aggregate>(), input, preserves_order);
  const plan::Expand& expand = *node.input()->as<plan::Expand>();
  auto& aggregate = std::get<physical::Aggregate>(cascade.node);
  aggregate.grouping_sets = expand.projections;
  cascade.layout = Layout(expand.columns);
  for (const plan::Aggregation& aggregation : aggregate.logical.aggregations) cascade.layout.add(aggregation.column);
  return std::make_shared<const PhysicalPlan>(std::move(cascade));
}

PhysicalPlanPtr plan_aggregate(plan::Aggregate aggregate, const PhysicalPlanPtr& input, bool preserves_order) {
  Exprs columns = aggregate.keys;
  for (const plan::Aggregation& aggregation : aggregate.aggregations)
    columns.push_back(aggregate.mode == Mode::Partial ? aggregation.state : aggregation.column);
  const PhysicalPlanPtr projected = project_arguments(aggregate, input);
  return make_physical_plan(physical::Aggregate{std::move(aggregate), preserves_order}, Layout(columns), {projected});
}

}  // namespace tenon
