#include "plan/plan.hpp"

#include <set>
#include <utility>
#include "common/errors.hpp"
#include "plan/cache_slot.hpp"
#include "plan/exhaustive_visitor.hpp"
#include "plan/node_exprs.hpp"
#include "plan/node_traits.hpp"

namespace tenon {
namespace {

void visit_each(Exprs& exprs, ExprVisitor visitor) {
  for (ExprPtr& expr : exprs) visitor(expr);
}

void visit_optional(ExprPtr& expr, ExprVisitor visitor) {
  if (expr) visitor(expr);
}

void ignore_expr(ExprPtr&) {}

void add_output_columns(const Plan& plan, Exprs& columns) {
  check_stack_depth();
  switch (get_traits(plan).forwarded_columns) {
    case ForwardedColumns::None: break;
    case ForwardedColumns::GroupingKeys: columns.append_range(plan.as<plan::Aggregate>()->keys); break;
    case ForwardedColumns::All:
      add_output_columns(*plan.input(), columns);
      if (const auto* join = plan.as<plan::Join>(); join && outputs_right(join->type))
        add_output_columns(*plan.right(), columns);
      break;
  }
  visit_exprs(const_cast<Plan::Node&>(plan.node), ignore_expr, [&](ExprPtr& column) { columns.push_back(column); });
}

void add_outer_references(const Plan& plan, ColumnSet& seen, Exprs& references) {
  check_stack_depth();
  for (const PlanPtr& input : plan.inputs) add_outer_references(*input, seen, references);
  for (const ExprPtr& column : get_defined_columns(plan)) seen.insert(column->id);
  for (const ExprPtr& expr : get_used_exprs(plan)) {
    any_subexpression(expr, [&](const ExprPtr& subexpression) {
      if (subexpression->is_column() && seen.insert(subexpression->id).second) references.push_back(subexpression);
      return false;
    });
  }
}

}  // namespace

void check_depth(std::size_t depth) {
  if (depth > kMaxDepth) {
    throw_error("FAILED_TO_PARSE_TOO_COMPLEX",
                "The query is nested more than {} levels deep. Divide it into smaller parts.", kMaxDepth);
  }
}

PlanPtr make_plan(Plan::Node node, std::vector<PlanPtr> inputs) {
  std::size_t depth = 1;
  for (const PlanPtr& input : inputs) depth = std::max(depth, input->depth + 1);
  check_depth(depth);
  return std::make_shared<const Plan>(std::move(node), std::move(inputs), depth, std::make_shared<CacheSlot>());
}

PlanPtr with_inputs(const PlanPtr& plan, std::vector<PlanPtr> inputs) {
  return inputs == plan->inputs ? plan : make_plan(plan->node, std::move(inputs));
}

PlanPtr make_scan_plan(TableProviderPtr table) {
  Exprs columns;
  for (const StructField& field : table->schema().fields)
    columns.push_back(make_column(field.name, field.dataType, field.nullable));
  return make_plan(plan::Scan{std::move(table), std::move(columns)});
}

PlanPtr make_filter_plan(PlanPtr input, const Exprs& conditions) {
  return conditions.empty() ? input : make_plan(plan::Filter{conditions}, {std::move(input)});
}

PlanPtr make_project_plan(PlanPtr input, std::vector<plan::Assignment> assignments) {
  return assignments.empty() ? input : make_plan(plan::Project{std::move(assignments)}, {std::move(input)});
}

void visit_exprs(Plan::Node& node, ExprVisitor visit_used, ExprVisitor visit_defined) {
  std::visit(
      ExhaustiveVisitor{
          [&](plan::Scan& scan) { visit_each(scan.columns, visit_defined); },
          [&](plan::Filter& filter) { visit_each(filter.conditions, visit_used); },
          [&](plan::Project& project) {
            for (plan::Assignment& assignment : project.assignments) {
              visit_used(assignment.value);
              visit_defined(assignment.column);
            }
          },
          [&](plan::Join& join) {
            visit_each(join.conditions, visit_used);
            visit_optional(join.mark, visit_defined);
            if (join.nearest) visit_used(join.nearest->ranking);
            if (!join.as_of) return;
            visit_used(join.as_of->left_time);
            visit_used(join.as_of->right_time);
            visit_each(join.as_of->tolerance, visit_used);
          },
          [&](plan::Aggregate& aggregate) {
            visit_each(aggregate.keys, visit_used);
            for (plan::Aggregation& aggregation : aggregate.aggregations) {
              if (aggregate.mode == plan::Aggregate::Mode::Final) {
                visit_used(aggregation.state);
              } else {
                visit_each(aggregation.function.args, visit_used);
                visit_optional(aggregation.filter, visit_used);
              }
              visit_defined(aggregate.mode == plan::Aggregate::Mode::Partial ? aggregation.state : aggregation.column);
            }
          },
          [&](plan::Sort& sort) {
            for (SortKey& key : sort.keys) visit_used(key.value);
          },
          [&](plan::Limit&) {},
          [&](plan::Union& union_node) {
            for (Exprs& source : union_node.sources) visit_each(source, visit_used);
            visit_each(union_node.columns, visit_defined);
          },
          [&](plan::Expand& expand) {
            for (Exprs& projection : expand.projections) visit_each(projection, visit_used);
            visit_each(expand.columns, visit_defined);
          },
          [&](plan::Generate& generate) {
            visit_used(generate.collection);
            visit_each(generate.columns, visit_defined);
          },
          [&](plan::Window& window) {
            visit_each(window.partition_keys, visit_used);
            for (SortKey& key : window.order) visit_used(key.value);
            for (plan::WindowCall& call : window.calls) {
              visit_each(call.function.args, visit_used);
              for (ExprPtr* expr : {&call.start.value, &call.start.key, &call.end.value, &call.end.key, &call.filter}) {
                visit_optional(*expr, visit_used);
              }
              visit_defined(call.column);
            }
          },
          [&](plan::MapBatches& map) {
            visit_each(map.args, visit_used);
            visit_each(map.columns, visit_defined);
          },
          [&](plan::Repartition& repartition) {
            for (SortKey& key : repartition.keys) visit_used(key.value);
          },
          [&](plan::NumberRows& number_rows) { visit_defined(number_rows.column); },
          [&](plan::SplitPartitions& split) {
            visit_optional(split.partition_id, visit_used);
            for (SortKey& key : split.order) visit_used(key.value);
          },
          [&](plan::Write& write) { visit_each(write.columns, visit_used); },
      },
      node);
}

// visit_exprs takes a mutable node. These two functions do not modify it.
Exprs get_used_exprs(const Plan& plan) {
  Exprs exprs;
  visit_exprs(const_cast<Plan::Node&>(plan.node), [&](ExprPtr& expr) { exprs.push_back(expr); }, ignore_expr);
  return exprs;
}

Exprs get_defined_columns(const Plan& plan) {
  Exprs columns;
  visit_exprs(const_cast<Plan::Node&>(plan.node), ignore_expr, [&](ExprPtr& column) { columns.push_back(column); });
  return columns;
}

PlanPtr map_exprs(const PlanPtr& plan, absl::FunctionRef<ExprPtr(const ExprPtr&)> transform) {
  Exprs exprs = get_used_exprs(*plan);
  bool is_changed = false;
  for (ExprPtr& expr : exprs) {
    const ExprPtr original = std::exchange(expr, transform(expr));
    is_changed |= expr != original;
  }
  if (!is_changed) return plan;
  Plan::Node node = plan->node;
  auto next = exprs.begin();
  visit_exprs(node, [&](ExprPtr& expr) { expr = *next++; }, ignore_expr);
  return make_plan(std::move(node), plan->inputs);
}

PlanPtr map_inputs(const PlanPtr& plan, absl::FunctionRef<PlanPtr(const PlanPtr&)> transform) {
  check_stack_depth();
  // Most rules change few nodes, so the inputs are copied only at the first change.
  std::vector<PlanPtr> inputs;
  for (std::size_t i = 0; i < plan->inputs.size(); ++i) {
    PlanPtr input = transform(plan->inputs[i]);
    if (input == plan->inputs[i]) continue;
    if (inputs.empty()) inputs = plan->inputs;
    inputs[i] = std::move(input);
  }
  return inputs.empty() ? plan : make_plan(plan->node, std::move(inputs));
}

PlanPtr transform_up(const PlanPtr& plan, absl::FunctionRef<PlanPtr(const PlanPtr&)> rule) {
  return rule(map_inputs(plan, [&](const PlanPtr& input) { return transform_up(input, rule); }));
}

Exprs get_output_columns(const PlanPtr& plan) {
  Exprs columns;
  add_output_columns(*plan, columns);
  return columns;
}

ColumnSet get_output_ids(const PlanPtr& plan) { return get_column_ids(get_output_columns(plan)); }

ColumnSet with_references(ColumnSet columns, const Exprs& exprs) {
  for (const ExprPtr& expr : exprs) add_references(expr, columns);
  return columns;
}

bool is_repeatable(const PlanPtr& plan) {
  check_stack_depth();
  return has_deterministic_exprs(*plan) && std::ranges::all_of(plan->inputs, is_repeatable);
}

std::vector<std::string> list_input_files(const PlanPtr& plan) {
  std::set<std::string> files;
  transform_up(plan, [&](const PlanPtr& node) {
    if (const auto* scan = node->as<plan::Scan>())
      std::ranges::move(scan->table->list_files(), std::inserter(files, files.end()));
    return node;
  });
  return {files.begin(), files.end()};
}

Exprs get_outer_references(const PlanPtr& plan) {
  ColumnSet seen;
  Exprs references;
  add_outer_references(*plan, seen, references);
  return references;
}

PlanPtr copy_with_new_ids(const PlanPtr& plan, Substitution& new_columns) {
  check_stack_depth();
  Plan copy = *plan;
  for (PlanPtr& input : copy.inputs) input = copy_with_new_ids(input, new_columns);
  const auto replace_references = [&](ExprPtr& expr) {
    expr = rewrite(expr, [&](const ExprPtr& subexpression) {
      const auto found = subexpression->is_column() ? new_columns.find(subexpression->id) : new_columns.end();
      return found == new_columns.end() ? nullptr : with_nullability(found->second, subexpression->nullable);
    });
  };
  visit_exprs(copy.node, replace_references, [&](ExprPtr& column) {
    const ColumnId old_id = column->id;
    column = make_column(column->name, column->type, column->nullable);
    new_columns[old_id] = column;
  });
  return std::make_shared<const Plan>(std::move(copy));
}

}  // namespace tenon
