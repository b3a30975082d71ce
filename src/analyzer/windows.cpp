#include <fmt/format.h>

#include "analyzer/named_arguments.hpp"
#include "analyzer/resolver.hpp"
#include "analyzer/window_frames.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/functions.hpp"
#include "functions/scalar/sort_keys.hpp"

namespace tenon {
namespace {

using CallKind = plan::WindowCall::Kind;
using Bound = ast::FrameBound::Kind;

constexpr std::pair<std::string_view, CallKind> kKinds[] = {
    {"row_number", CallKind::RowNumber}, {"rank", CallKind::Rank},
    {"dense_rank", CallKind::DenseRank}, {"percent_rank", CallKind::PercentRank},
    {"cume_dist", CallKind::CumeDist},   {"ntile", CallKind::Ntile},
    {"lag", CallKind::LeadLag},          {"lead", CallKind::LeadLag},
    {"nth_value", CallKind::NthValue},   {"counter_diff", CallKind::LeadLag},
};

std::optional<CallKind> find_window_kind(std::string_view name) {
  for (const auto& [function_name, kind] : kKinds) {
    if (function_name == name) return kind;
  }
  return std::nullopt;
}

/// counter_diff compares each row's sample with the last preceding one that is not NULL.
void bind_previous_sample(Exprs values, const Settings& settings, plan::WindowCall& bound) {
  const ExprPtr sample = bind_call("(counter_sample)", std::move(values), settings);
  bound.kind = CallKind::LeadLag;
  bound.parameter = -1;
  bound.ignore_nulls = true;
  bound.function = {"lag", sample->type, true, {sample, make_null_literal(sample->type)}};
}

}  // namespace

bool is_same_window(const plan::Window& left, const plan::Window& right) {
  return std::ranges::equal(left.partition_keys, right.partition_keys, is_same_expr) &&
         std::ranges::equal(left.order, right.order, [](const SortKey& a, const SortKey& b) {
           return is_same_expr(a.value, b.value) && a.ascending == b.ascending && a.nulls_first == b.nulls_first;
         });
}

std::vector<std::string> list_window_function_names() {
  std::vector<std::string> names;
  for (const auto& entry : kKinds) names.emplace_back(entry.first);
  return names;
}

bool is_window_function(std::string_view name) { return find_window_kind(name).has_value(); }

/// Returns the call's label.
std::string Resolver::bind_window_function(const ast::Call& call, const ast::Exprs& args, plan::WindowCall& bound) {
  if (call.distinct) throw_error("DISTINCT_WINDOW_FUNCTION_UNSUPPORTED", "A window function cannot take DISTINCT.");
  if (is_aggregate(call.name)) {
    const BoundAggregate aggregate = bind_aggregate_call(call, args);
    bound.kind = CallKind::Aggregate;
    bound.function = aggregate.aggregation.function;
    bound.filter = aggregate.aggregation.filter;
    return aggregate.label;
  }
  if (call.filter)
    throw_error("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", "{} does not take FILTER.",
                quote_identifier(call.name));
  const auto kind = find_window_kind(call.name);
  if (!kind)
    throw_error("UNSUPPORTED_EXPR_FOR_WINDOW", "{} is not supported within a window function.",
                quote_identifier(call.name));
  Exprs values;
  std::vector<std::string> labels;
  for (const ResolvedExpr& arg : resolve_all(args)) {
    values.push_back(arg.value);
    labels.push_back(arg.label);
  }
  if (call.name == "counter_diff") {
    bind_previous_sample(std::move(values), settings(), bound);
    return format_call_label(call.name, std::move(labels));
  }
  bound.ignore_nulls = call.ignore_nulls;
  // DataFrames pass IGNORE NULLS as a last argument.
  if (values.size() == (kind == CallKind::NthValue ? 3 : 4) && values.back()->is_literal() &&
      values.back()->type == TypeId::Boolean) {
    bound.ignore_nulls = is_true_literal(values.back());
    values.pop_back();
    labels.pop_back();
  }
  const bool is_rank = kind >= CallKind::Rank && kind <= CallKind::PercentRank;
  // Spark takes arguments here, and ignores them.
  if (is_rank) labels.clear();
  const std::size_t min_arg_count = is_rank                      ? values.size()
                                    : kind == CallKind::NthValue ? 2
                                    : kind >= CallKind::Ntile    ? 1
                                                                 : 0;
  if (values.size() < min_arg_count || values.size() > (kind == CallKind::LeadLag ? 3 : min_arg_count)) {
    throw_error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`{}` does not take {} arguments.", call.name, values.size());
  }
  bound.kind = *kind;
  bound.function = {call.name, kind == CallKind::PercentRank || kind == CallKind::CumeDist ? DoubleType : IntegerType,
                    false};
  if (kind == CallKind::Ntile || kind == CallKind::NthValue)
    bound.parameter = get_constant_row_count(values.back(), call.name + "'s number", true);
  if (kind == CallKind::NthValue || kind == CallKind::LeadLag)
    bound.function = {call.name, values[0]->type, true, {values[0]}};
  if (kind == CallKind::LeadLag) {
    bound.parameter = (values.size() > 1 ? get_constant_row_count(values[1], "The offset", false) : 1) *
                      (call.name == "lag" ? -1 : 1);
    bound.function.args.push_back(
        make_implicit_cast(values.size() > 2 ? values[2] : make_null_literal(), values[0]->type, settings()));
    while (labels.size() < 3) labels.emplace_back(labels.size() == 1 ? "1" : "NULL");
  }
  return format_call_label(is_rank ? to_ascii_upper(call.name) : call.name, std::move(labels));
}

ResolvedExpr Resolver::resolve_window(const ast::Over& over, const ast::ExprPtr& function) {
  if (rules_.clause == "WHERE" || rules_.clause == "HAVING") {
    throw_error("WINDOW_FUNCTION_NOT_ALLOWED_IN_CLAUSE", "A window function is not allowed in {}. Use a subquery.",
                rules_.clause);
  }
  if (!rules_.allows_windows || in_aggregate_)
    throw_error("UNSUPPORTED_EXPR_FOR_OPERATOR", "There cannot be a window function here, in {}.", rules_.clause);
  if (!over.name.empty()) {
    for (std::size_t i = 0; rules_.named_windows && i < rules_.named_windows->size(); ++i) {
      const auto& [name, spec] = (*rules_.named_windows)[i];
      check_stack_depth();
      if (settings().is_same_name(name, over.name)) return resolve_window(spec, function);
    }
    throw_error("MISSING_WINDOW_SPECIFICATION", "The WINDOW clause does not define {}.", quote_identifier(over.name));
  }
  const auto* call = function->as<ast::Call>();
  if (!call) throw_error("UNSUPPORTED_EXPR_FOR_WINDOW", "OVER must follow a window function or an aggregate function.");
  if (const auto udf = find_udf(*call); udf && udf->is_aggregate)
    return resolve_udf_call(call->name, udf, function->args, &over);
  if (has_named_arguments(function->args))
    return resolve_window(over,
                          ast::make_expr(*call, arrange_built_in_arguments(call->name, function->args, settings())));
  plan::Window window{{}, resolve_order(over.order), {{}}};
  plan::WindowCall& bound = window.calls[0];
  std::vector<std::string> clauses;
  std::vector<std::string> labels;
  for (const ResolvedExpr& key : resolve_all(over.partition)) {
    if (!is_orderable(key.value->type))
      throw_error("EXPRESSION_TYPE_IS_NOT_ORDERABLE", "A window cannot be partitioned by {}.", key.label);
    window.partition_keys.push_back(make_collation_key(key.value, settings()));
    labels.push_back(key.label);
  }
  if (!labels.empty()) clauses.push_back("PARTITION BY " + join_strings(std::exchange(labels, {}), ", "));
  for (std::size_t i = 0; i < over.order.size(); ++i) {
    const SortKey& key = window.order[i];
    const std::string name = resolve(over.order[i]->as<ast::Ordering>() ? over.order[i]->args[0] : over.order[i]).label;
    labels.push_back(name + get_direction_label(key));
  }
  if (!labels.empty()) clauses.push_back("ORDER BY " + join_strings(labels, ", "));

  const std::string label = bind_window_function(*call, function->args, bound);
  if (bound.kind != CallKind::Aggregate && window.order.empty())
    throw_error("WINDOW_FUNCTION_FRAME_NOT_ORDERED", "`{}` needs its window to have an ORDER BY.", call->name);
  const bool by_rows = window.order.empty() || (bound.kind <= CallKind::LeadLag && bound.kind != CallKind::CumeDist);
  const ast::Frame frame = over.frame.value_or(ast::Frame{
      by_rows, {Bound::UnboundedPreceding}, {window.order.empty() ? Bound::UnboundedFollowing : Bound::CurrentRow}});
  resolve_window_frame(frame, window.order, context_, bound);
  const bool is_counter_diff = call->name == "counter_diff";
  if (is_counter_diff &&
      (!frame.is_row_frame || frame.start.kind != Bound::UnboundedPreceding || frame.end.kind != Bound::CurrentRow))
    throw_error("UNSUPPORTED_EXPR_FOR_WINDOW", "`counter_diff` takes no frame other than ROWS UNBOUNDED PRECEDING.");
  const auto get_bound_label = [&](const ast::FrameBound& side) -> std::string {
    if (bound.kind == CallKind::LeadLag && !is_counter_diff) return fmt::format("{} FOLLOWING", bound.parameter);
    if (side.offset) return resolve(side.offset).label + (side.kind == Bound::Preceding ? " PRECEDING" : " FOLLOWING");
    return side.kind == Bound::CurrentRow           ? "CURRENT ROW"
           : side.kind == Bound::UnboundedPreceding ? "UNBOUNDED PRECEDING"
                                                    : "UNBOUNDED FOLLOWING";
  };
  clauses.push_back(fmt::format("{} BETWEEN {} AND {}", frame.is_row_frame ? "ROWS" : "RANGE",
                                get_bound_label(frame.start), get_bound_label(frame.end)));

  ResolvedExpr result{make_column(call->name, bound.function.type, bound.function.nullable),
                      fmt::format("{} OVER ({})", label, join_strings(clauses, " "))};
  bound.column = result.value;
  if (is_counter_diff) result.value = bind_call("(counter_diff)", {bound.function.args[0], bound.column}, settings());
  // Calls over one window share its sort.
  auto* last = pending_nodes_.empty() ? nullptr : std::get_if<plan::Window>(&pending_nodes_.back().node);
  const ColumnSet referenced = with_references({}, get_used_exprs({window, {}, 0}));
  const auto uses_last = [&](const plan::WindowCall& earlier) { return referenced.contains(earlier.column->id); };
  if (last && is_same_window(*last, window) && std::ranges::none_of(last->calls, uses_last)) {
    last->calls.push_back(bound);
  } else {
    pending_nodes_.push_back({window});
  }
  return result;
}

}  // namespace tenon
