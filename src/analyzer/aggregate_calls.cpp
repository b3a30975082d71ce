#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include "analyzer/resolver.hpp"
#include "analyzer/udf_arguments.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/collated_calls.hpp"
#include "functions/functions.hpp"
#include "functions/scalar/sort_keys.hpp"
#include "plan/aggregations.hpp"

namespace tenon {

Resolver::BoundAggregate Resolver::bind_aggregate_call(const ast::Call& call, const ast::Exprs& args) {
  const auto* star = args.size() == 1 ? args[0]->as<ast::Star>() : nullptr;
  const bool counts_rows = call.name == "count" && star && star->qualifier.empty() && !call.distinct;
  Exprs values;
  std::vector<std::string> labels;
  const bool is_distinct = call.distinct && call.name != "min" && call.name != "max";
  for (ResolvedExpr& arg : resolve_all(counts_rows ? ast::Exprs{ast::make_int_literal(1)} : args)) {
    if (is_distinct && call.name == "count") arg.value = make_collation_key(arg.value, settings());
    values.push_back(is_distinct ? make_sorted_maps(arg.value, settings()) : arg.value);
    labels.push_back(std::move(arg.label));
  }
  std::vector<std::pair<ExprPtr, bool>> order;
  std::vector<std::string> order_labels;
  const bool is_listagg = call.name == "listagg" || call.name == "string_agg";
  for (const SortKey& key : resolve_order(call.order)) {
    const std::string label = resolve(call.order[order.size()]->args[0]).label;
    // Spark prints the direction of mode reversed.
    order_labels.push_back(is_listagg ? label + get_direction_label(key)
                                      : label + (key.ascending == (call.name == "mode") ? " DESC" : ""));
    // The other functions return the value that they sort by.
    const bool sorts_by_value = !is_listagg && key.value->is_call("(collation_key)");
    order.emplace_back(sorts_by_value ? key.value->args[0] : key.value, key.ascending);
  }
  const std::string name = is_distinct ? get_distinct_aggregate_name(call.name, values) : call.name;
  BoundAggregate bound{
      {nullptr, bind_aggregate(name, std::move(values), settings(), call.ignore_nulls, std::move(order)), is_distinct},
      format_call_label(is_listagg && !order_labels.empty() ? "listagg" : call.name, std::move(labels), call.distinct)};
  if (!order_labels.empty()) bound.label += " WITHIN GROUP (ORDER BY " + join_strings(order_labels, ", ") + ")";
  bound.aggregation.distinct |= bound.aggregation.function.is_implicitly_distinct;
  if (call.filter) {
    bound.aggregation.filter = resolve_condition(call.filter);
    bound.label += fmt::format(" FILTER (WHERE {})", resolve(call.filter).label);
  }
  bound.aggregation.column =
      make_column(bound.label, bound.aggregation.function.type, bound.aggregation.function.nullable);
  return bound;
}

ResolvedExpr Resolver::resolve_aggregate(const ast::Call& call, const ast::Exprs& args) {
  if (in_aggregate_)
    throw_error("NESTED_AGGREGATE_FUNCTION",
                "An aggregate function cannot be in the argument of another aggregate function. Use a subquery.");
  // In a subquery of HAVING, an aggregate of the outer query's columns belongs to that query.
  if (!rules_.aggregates && context_.outer && context_.outer->rules_.aggregates && input_.plan &&
      !std::ranges::any_of(args, [&](const ast::ExprPtr& arg) {
        return refers_to_any(resolve(arg).value, get_output_ids(input_.plan));
      })) {
    return context_.outer->resolve_aggregate(call, args);
  }
  if (!rules_.aggregates) throw_unsupported_in_clause(fmt::format("the aggregate function `{}`", call.name));
  Aggregates& aggregates = *rules_.aggregates;
  in_aggregate_ = true;
  std::swap(pending_nodes_, aggregates.pending_nodes);
  BoundAggregate bound = bind_aggregate_call(call, args);
  std::swap(pending_nodes_, aggregates.pending_nodes);
  in_aggregate_ = false;
  check_deterministic_udfs(bound.aggregation.function.args, bound.label);
  for (const plan::Aggregation& earlier : aggregates.calls) {
    const auto uses_earlier = [&](const ExprPtr& arg) { return get_references(arg).contains(earlier.column->id); };
    if (std::ranges::any_of(bound.aggregation.function.args, uses_earlier)) {
      throw_error("NESTED_AGGREGATE_FUNCTION", "The argument of {} is itself an aggregate. Use a subquery.",
                  bound.label);
    }
    if (is_same_aggregation(earlier, bound.aggregation)) return {earlier.column, bound.label};
  }
  aggregates.calls.push_back(bound.aggregation);
  return {bound.aggregation.column, bound.label};
}

/// Returns a placeholder, which Grouping replaces once the keys are known.
ResolvedExpr Resolver::resolve_grouping(const ast::Call& call, const ast::Exprs& args) {
  if (!rules_.aggregates || !rules_.aggregates->has_grouping_sets || in_aggregate_) {
    throw_error("UNSUPPORTED_GROUPING_EXPRESSION", "`{}` can only be used with GROUPING SETS, CUBE or ROLLUP.",
                call.name);
  }
  if (call.name == "grouping" && args.size() != 1)
    throw_error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`grouping` takes 1 argument, but has {}.", args.size());
  Exprs keys;
  std::vector<std::string> labels;
  const NameList* preferred = std::exchange(rules_.preferred_names, nullptr);
  for (ResolvedExpr& key : resolve_all(args)) {
    keys.push_back(std::move(key.value));
    labels.push_back(std::move(key.label));
  }
  rules_.preferred_names = preferred;
  return {
      make_call(call.name, call.name == "grouping" ? ByteType : LongType, std::move(keys), {.propagates_nulls = false}),
      format_call_label(call.name, labels)};
}

}  // namespace tenon
