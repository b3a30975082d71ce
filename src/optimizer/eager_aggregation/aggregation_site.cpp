#include "optimizer/eager_aggregation/aggregation_site.hpp"

#include <algorithm>
#include <array>

#include "common/errors.hpp"
#include "plan/column_values.hpp"
#include "plan/node_exprs.hpp"

// Passes each measure down to the input that has all of its columns. The columns of the others become grouping keys.
namespace tenon {
namespace {

void add_measure(AggregationSite& site, const Measure& measure) {
  if (!std::ranges::contains(site.measures, measure)) site.measures.push_back(measure);
}

/// Adds `measure`, or the branches of its CASE, to the `inputs` of a join, which output `input_columns`.
void assign_to_join_input(const Measure& measure, std::span<AggregationSite> inputs,
                          std::span<const ColumnSet> input_columns, ColumnSet& required_columns) {
  check_stack_depth();
  const ExprPtr& value = measure.value;
  if (is_constant(value)) return;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (refers_only_to(value, input_columns[i])) return add_measure(inputs[i], measure);
  }
  if (!is_separable_case(value)) return add_references(value, required_columns);
  for (std::size_t i = 0; i < value->args.size(); ++i) {
    if (is_case_condition(value->args, i)) {
      add_references(value->args[i], required_columns);
    } else {
      assign_to_join_input(measure.with_value(value->args[i]), inputs, input_columns, required_columns);
    }
  }
}

void fill_join_inputs(AggregationSite& site, const plan::Join& join) {
  const std::array input_columns{get_output_ids(site.plan->left()), get_output_ids(site.plan->right())};
  ColumnSet required_columns = with_references(site.required_columns, join.conditions);
  for (const Measure& measure : site.measures)
    assign_to_join_input(measure, site.inputs, input_columns, required_columns);
  for (AggregationSite& input : site.inputs) {
    input.required_columns = required_columns;
    input.is_below_join = true;
  }
}

void fill_union_inputs(AggregationSite& site, const plan::Union& union_node) {
  std::vector<Substitution> sources;
  for (std::size_t i = 0; i < site.inputs.size(); ++i) sources.push_back(get_union_sources(union_node, i));
  Exprs required_values = site.get_keys();
  for (const Measure& measure : site.measures) {
    const auto can_pass = [&](const Substitution& values) {
      return can_evaluate_early(substitute(measure.value, values));
    };
    if (!std::ranges::all_of(sources, can_pass)) {
      required_values.push_back(measure.value);
      continue;
    }
    for (std::size_t i = 0; i < sources.size(); ++i)
      add_measure(site.inputs[i], measure.with_value(substitute(measure.value, sources[i])));
  }
  for (std::size_t i = 0; i < sources.size(); ++i) {
    for (const ExprPtr& value : required_values)
      add_references(substitute(value, sources[i]), site.inputs[i].required_columns);
  }
}

/// For a Project, a Filter or an Expand.
void fill_single_input(AggregationSite& site) {
  const auto* project = site.plan->as<plan::Project>();
  const Substitution values = project ? inline_assignments(*project) : Substitution();
  const ColumnSet defined_columns = get_column_ids(get_defined_columns(*site.plan));
  AggregationSite& input = site.inputs[0];
  input.required_columns = site.required_columns;
  for (const Measure& measure : site.measures) {
    const ExprPtr value = substitute(measure.value, values);
    if (can_evaluate_early(value) && !refers_to_any(value, defined_columns)) {
      add_measure(input, measure.with_value(value));
    } else {
      add_references(measure.value, input.required_columns);
    }
  }
  if (project) {
    select_live_assignments(project->assignments, input.required_columns);
  } else {
    input.required_columns = with_references(std::move(input.required_columns), get_used_exprs(*site.plan));
  }
}

}  // namespace

Exprs AggregationSite::get_keys() const {
  Exprs keys = get_output_columns(plan);
  std::erase_if(keys, [&](const ExprPtr& column) { return !required_columns.contains(column->id); });
  return keys;
}

bool can_aggregate_below(const Plan& node) {
  if (const auto* join = node.as<plan::Join>()) {
    if (join->ranks_matches() || join->type == JoinType::MatchCount || (join->origin && join->origin->preserves_order))
      return false;
  } else if (!node.as<plan::Project>() && !node.as<plan::Filter>() && !node.as<plan::Union>() &&
             !node.as<plan::Expand>()) {
    return false;
  }
  return has_deterministic_exprs(node);
}

void add_input_sites(AggregationSite& site) {
  check_stack_depth();
  if (!can_aggregate_below(*site.plan)) return;
  for (const PlanPtr& input : site.plan->inputs)
    site.inputs.push_back({.plan = input, .is_below_join = site.is_below_join});
  const auto* join = site.plan->as<plan::Join>();
  if (join) {
    fill_join_inputs(site, *join);
  } else if (const auto* union_node = site.plan->as<plan::Union>()) {
    fill_union_inputs(site, *union_node);
  } else {
    fill_single_input(site);
  }
  // The right rows of the other join types are not output, or must not be deduplicated.
  const bool excludes_right = join && (!outputs_right(join->type) || join->type == JoinType::Single);
  if (excludes_right) site.inputs[1].is_below_join = false;
  for (AggregationSite& input : std::span(site.inputs).first(excludes_right ? 1 : site.inputs.size()))
    add_input_sites(input);
}

}  // namespace tenon
