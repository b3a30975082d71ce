#include <algorithm>

#include "common/errors.hpp"
#include "common/extract_if.hpp"
#include "functions/functions.hpp"
#include "optimizer/comparisons.hpp"
#include "optimizer/rules.hpp"
#include "optimizer/rules/domain_source.hpp"
#include "plan/exhaustive_visitor.hpp"
#include "plan/generator_function.hpp"

// Rewrites a correlated join as an ordinary join. Most subqueries use the outer columns only in filters, which are
// pulled up into the join condition. Any other subquery is evaluated once for each distinct value of the outer columns
// (the domain), and joined back on those values.
namespace tenon {
namespace {

bool depends_on(const PlanPtr& plan, const ColumnSet& outer) {
  check_stack_depth();
  return std::ranges::any_of(get_used_exprs(*plan), [&](const ExprPtr& expr) { return refers_to_any(expr, outer); }) ||
         std::ranges::any_of(plan->inputs, [&](const PlanPtr& input) { return depends_on(input, outer); });
}

/// Returns the result of `aggregation` for no rows, such as 0 for count.
ExprPtr evaluate_on_empty_input(const plan::Aggregation& aggregation) {
  const std::unique_ptr<Accumulator> accumulator = aggregation.function.create_accumulator();
  accumulator->resize(1);
  return make_literal(accumulator->finalize());
}

/// Joins each row of `left` to the aggregates of its group, or to the results for empty input if it has no group.
PlanPtr join_with_aggregate(const PlanPtr& left, plan::Aggregate aggregate, const PlanPtr& input, Exprs conditions,
                            const Settings& settings) {
  const ExprPtr has_group = make_column("found", BooleanType);
  std::vector<plan::Assignment> defaults;
  for (plan::Aggregation& aggregation : aggregate.aggregations) {
    const ExprPtr empty_value = evaluate_on_empty_input(aggregation);
    if (empty_value->value.is_null(0)) continue;
    const ExprPtr column = std::exchange(aggregation.column, make_column("total", aggregation.column->type));
    defaults.push_back({column, bind_call("when", {has_group, aggregation.column, empty_value}, settings)});
  }
  const PlanPtr aggregated =
      make_project_plan(make_plan(std::move(aggregate), {input}), {{has_group, make_boolean_literal(true)}});
  return make_project_plan(make_plan(plan::Join{JoinType::Left, std::move(conditions)}, {left, aggregated}),
                           std::move(defaults));
}

/// Moves the filters on `outer` to `pulled_conditions`. Returns null if another expression references `outer`, or if
/// such a filter cannot be pulled above its parent.
PlanPtr pull_up_filters(const PlanPtr& plan, const ColumnSet& outer, Exprs& pulled_conditions) {
  if (!depends_on(plan, outer)) return plan;
  const auto* filter = plan->as<plan::Filter>();
  const auto* join = plan->as<plan::Join>();
  const bool is_inner = join && join->type == JoinType::Inner;
  const auto uses_outer = [&](const ExprPtr& expr) { return refers_to_any(expr, outer); };
  if (!filter && !is_inner && std::ranges::any_of(get_used_exprs(*plan), uses_outer)) return nullptr;
  if (!filter && !plan->as<plan::Project>() && !plan->as<plan::Sort>() && !(join && !is_left_nullable(join->type)))
    return nullptr;
  if (join && !is_inner && depends_on(plan->right(), outer)) return nullptr;
  std::vector<PlanPtr> inputs;
  for (const PlanPtr& input : plan->inputs) {
    if (!inputs.emplace_back(pull_up_filters(input, outer, pulled_conditions))) return nullptr;
  }
  if (!filter && !is_inner) return with_inputs(plan, std::move(inputs));
  Exprs local_conditions = filter ? filter->conditions : join->conditions;
  pulled_conditions.append_range(extract_if(local_conditions, uses_outer));
  return filter ? make_filter_plan(inputs[0], local_conditions)
                : make_plan(plan::Join{JoinType::Inner, local_conditions}, std::move(inputs));
}

/// Applies the nodes of `right` directly to `left`, if `right` yields exactly one row for each left row or only
/// generates rows from it. That covers a SELECT without FROM, and a global aggregate with correlated equalities.
/// Returns null otherwise.
PlanPtr inline_subquery(const PlanPtr& left, const PlanPtr& right, bool may_change_rows, const ColumnSet& outer,
                        const Settings& settings) {
  const bool changes_rows = right->as<plan::Generate>() || right->as<plan::Filter>() || is_generator_map(*right);
  if (right->as<plan::Project>() || (may_change_rows && changes_rows)) {
    const PlanPtr input = inline_subquery(left, right->input(), may_change_rows, outer, settings);
    return input ? with_inputs(right, {input}) : nullptr;
  }
  if (const auto* scan = right->as<plan::Scan>()) return scan->table == get_one_row_table() ? left : nullptr;
  const auto* aggregate = right->as<plan::Aggregate>();
  if (!aggregate || !aggregate->keys.empty() ||
      std::ranges::any_of(get_used_exprs(*right), [&](const ExprPtr& expr) { return refers_to_any(expr, outer); })) {
    return nullptr;
  }
  Exprs pulled_conditions;
  const PlanPtr input = pull_up_filters(right->input(), outer, pulled_conditions);
  if (!input) return nullptr;
  plan::Aggregate grouped = *aggregate;
  std::vector<plan::Assignment> keys;
  for (ExprPtr& condition : pulled_conditions) {
    const auto sides = match_equi_join_keys(condition, outer, get_output_ids(input));
    if (!sides) return nullptr;
    grouped.keys.push_back(sides->second->is_column() ? sides->second : make_column("key", sides->second->type));
    if (!sides->second->is_column()) keys.push_back({grouped.keys.back(), sides->second});
    condition = with_args(condition, {sides->first, grouped.keys.back()});
  }
  return join_with_aggregate(left, std::move(grouped), make_project_plan(input, std::move(keys)),
                             std::move(pulled_conditions), settings);
}

class DomainJoin {
 public:
  /// A plan that has a copy of the outer columns in `values`.
  struct DomainPlan {
    PlanPtr plan;
    Exprs values;
  };

  DomainJoin(PlanPtr left, Exprs outer, const Settings& settings)
      : left_(std::move(left)), outer_(std::move(outer)), outer_ids_(get_column_ids(outer_)), settings_(settings) {}

  static Exprs make_null_safe_equalities(const Exprs& first, const Exprs& second) {
    Exprs conditions;
    for (std::size_t i = 0; i < first.size(); ++i) conditions.push_back(make_null_safe_equal(first[i], second[i]));
    return conditions;
  }

  /// Returns the rows of `plan` for every value of the domain.
  DomainPlan evaluate(const PlanPtr& plan) const {
    if (!depends_on(plan, outer_ids_)) {
      const DomainPlan values = make_domain();
      return {make_plan(plan::Join{}, {plan, values.plan}), values.values};
    }
    const auto reject = [](std::string_view operation) -> DomainPlan {
      throw_error("UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY", "{} cannot be in a correlated subquery.", operation);
    };
    return std::visit(
        ExhaustiveVisitor{
            [&](const plan::Join& join) { return evaluate_join(join, plan); },
            [&](const plan::Union& union_node) { return evaluate_union(union_node, *plan); },
            [&](const plan::Limit& limit) { return evaluate_limit(limit, plan->input()); },
            [&](const plan::Aggregate& aggregate) { return evaluate_aggregate(aggregate, plan->input()); },
            [&](const plan::Window& window) { return evaluate_window(window, plan->input()); },
            [&](const plan::Filter&) { return evaluate_unchanged(*plan); },
            [&](const plan::Project&) { return evaluate_unchanged(*plan); },
            [&](const plan::Sort&) { return evaluate_unchanged(*plan); },
            [&](const plan::Expand&) { return evaluate_unchanged(*plan); },
            [&](const plan::Generate&) { return evaluate_unchanged(*plan); },
            [&](const plan::Repartition&) { return evaluate_unchanged(*plan); },
            [&](const plan::NumberRows&) { return evaluate_unchanged(*plan); },
            [&](const plan::SplitPartitions&) { return evaluate_unchanged(*plan); },
            [&](const plan::MapBatches& map) {
              return find_generator(map) ? evaluate_unchanged(*plan) : reject("A typed map");
            },
            // A scan references no outer column, so it was handled above.
            [](const plan::Scan&) -> DomainPlan { std::unreachable(); },
            [&](const plan::Write&) { return reject("A write"); },
        },
        plan->node);
  }

 private:
  /// For a node with one input that may see the rows of all domain values together.
  DomainPlan evaluate_unchanged(const Plan& plan) const {
    const DomainPlan input = evaluate(plan.input());
    return {make_plan(bind_outer_columns(plan.node, input.values), {input.plan}), input.values};
  }

  DomainPlan evaluate_window(const plan::Window& window, const PlanPtr& window_input) const {
    const DomainPlan input = evaluate(window_input);
    auto partitioned = std::get<plan::Window>(bind_outer_columns(window, input.values));
    partitioned.partition_keys.append_range(input.values);
    return {make_plan(std::move(partitioned), {input.plan}), input.values};
  }

  DomainPlan evaluate_aggregate(const plan::Aggregate& aggregate, const PlanPtr& aggregate_input) const {
    const DomainPlan input = evaluate(aggregate_input);
    auto grouped = std::get<plan::Aggregate>(bind_outer_columns(aggregate, input.values));
    grouped.keys.append_range(input.values);
    if (!aggregate.keys.empty()) return {make_plan(std::move(grouped), {input.plan}), input.values};
    // A global aggregate also has a row for a domain value without input rows.
    const DomainPlan domain = make_domain();
    return {join_with_aggregate(domain.plan, std::move(grouped), input.plan,
                                make_null_safe_equalities(domain.values, input.values), settings_),
            domain.values};
  }

  DomainPlan make_domain() const {
    Substitution new_columns;
    const PlanPtr copy = copy_with_new_ids(left_, new_columns);
    Exprs values;
    for (const ExprPtr& column : outer_) values.push_back(new_columns.at(column->id));
    return {make_plan(plan::Aggregate{values}, {copy}), values};
  }

  Plan::Node bind_outer_columns(Plan::Node node, const Exprs& values) const {
    Substitution substitution;
    for (std::size_t i = 0; i < outer_.size(); ++i) substitution[outer_[i]->id] = values[i];
    visit_exprs(node, [&](ExprPtr& expr) { expr = substitute(expr, substitution); }, [](ExprPtr&) {});
    return node;
  }

  DomainPlan evaluate_join(const plan::Join& join, const PlanPtr& plan) const {
    const DomainPlan left = evaluate(plan->left());
    plan::Join bound_join = std::get<plan::Join>(bind_outer_columns(join, left.values));
    if (!is_left_nullable(join.type) && !depends_on(plan->right(), outer_ids_))
      return {make_plan(std::move(bound_join), {left.plan, plan->right()}), left.values};
    const DomainPlan right = evaluate(plan->right());
    std::ranges::copy(make_null_safe_equalities(left.values, right.values), std::back_inserter(bound_join.conditions));
    const PlanPtr joined = make_plan(std::move(bound_join), {left.plan, right.plan});
    if (join.type != JoinType::Full) return {joined, join.type == JoinType::Right ? right.values : left.values};
    std::vector<plan::Assignment> coalesced_values;
    Exprs values;
    for (std::size_t i = 0; i < outer_.size(); ++i) {
      values.push_back(make_column(outer_[i]->name, outer_[i]->type));
      coalesced_values.push_back({values.back(), bind_call("coalesce", {left.values[i], right.values[i]}, settings_)});
    }
    return {make_project_plan(joined, std::move(coalesced_values)), values};
  }

  DomainPlan evaluate_union(const plan::Union& union_node, const Plan& plan) const {
    plan::Union widened{union_node.columns, {}};
    std::vector<PlanPtr> inputs;
    for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
      const DomainPlan input = evaluate(plan.inputs[i]);
      Exprs& source = widened.sources.emplace_back(
          std::get<plan::Filter>(bind_outer_columns(plan::Filter{union_node.sources[i]}, input.values)).conditions);
      source.insert(source.end(), input.values.begin(), input.values.end());
      inputs.push_back(input.plan);
    }
    Exprs values;
    for (const ExprPtr& column : outer_)
      values.push_back(widened.columns.emplace_back(make_column(column->name, column->type)));
    return {make_plan(std::move(widened), std::move(inputs)), values};
  }

  DomainPlan evaluate_limit(const plan::Limit& limit, const PlanPtr& limited) const {
    const auto* sort = limited->as<plan::Sort>();
    const DomainPlan input = evaluate(sort ? limited->input() : limited);
    const ExprPtr row_number = make_column("row_number", IntegerType, false);
    const plan::Window row_number_window{
        {},
        sort ? sort->keys : std::vector<SortKey>{},
        {{row_number, plan::WindowCall::Kind::RowNumber, {"row_number", IntegerType}}}};
    plan::Window window = std::get<plan::Window>(bind_outer_columns(row_number_window, input.values));
    window.partition_keys = input.values;
    Exprs bounds{bind_call(">", {row_number, make_long_literal(static_cast<std::int64_t>(limit.offset))}, settings_)};
    if (limit.count)
      bounds.push_back(bind_call(
          "<=", {row_number, make_long_literal(static_cast<std::int64_t>(limit.offset + *limit.count))}, settings_));
    return {make_filter_plan(make_plan(std::move(window), {input.plan}), bounds), input.values};
  }

  PlanPtr left_;
  Exprs outer_;
  ColumnSet outer_ids_;
  const Settings& settings_;
};

PlanPtr decorrelate_join(plan::Join join, const PlanPtr& left, const PlanPtr& right, const Settings& settings) {
  join.is_correlated = false;
  Exprs outer = get_outer_references(right);
  std::erase_if(outer,
                [available = get_output_ids(left)](const ExprPtr& column) { return !available.contains(column->id); });
  if (outer.empty()) return make_plan(std::move(join), {left, right});
  const ColumnSet outer_ids = get_column_ids(outer);

  const bool is_inner = join.type == JoinType::Inner;
  if (is_inner || (is_right_nullable(join.type) && join.conditions.empty())) {
    if (const PlanPtr inlined = inline_subquery(left, right, is_inner, outer_ids, settings))
      return make_filter_plan(inlined, join.conditions);
  }
  Exprs conditions;
  PlanPtr independent = pull_up_filters(right, outer_ids, conditions);
  if (!independent) {
    const DomainJoin domain(make_domain_source(left, outer_ids), outer, settings);
    const DomainJoin::DomainPlan evaluated = domain.evaluate(right);
    independent = evaluated.plan;
    conditions = DomainJoin::make_null_safe_equalities(outer, evaluated.values);
  }
  join.conditions.insert(join.conditions.begin(), conditions.begin(), conditions.end());
  return make_plan(std::move(join), {left, independent});
}

}  // namespace

PlanPtr decorrelate(const PlanPtr& plan, OptimizerContext& context) {
  return transform_up(plan, [&](const PlanPtr& node) {
    const auto* join = node->as<plan::Join>();
    return join && join->is_correlated ? decorrelate_join(*join, node->left(), node->right(), context.settings) : node;
  });
}

}  // namespace tenon
