#include <cmath>
#include "casts/coercion.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/evaluate.hpp"
#include "functions/functions.hpp"
#include "optimizer/comparisons.hpp"
#include "optimizer/rules.hpp"

// Adds bounds on `a` in terms of `b` to a join on abs(a - b) <= 5 or a - b BETWEEN 0 AND 5, so that a range index can
// use them. The bounds are doubles with a tolerance, so they neither overflow nor reject a matching pair.
namespace tenon {
namespace {

constexpr double kFloatRelativeTolerance = 1e-6;
constexpr double kDoubleRelativeTolerance = 1e-12;
/// The difference of two decimals may be rounded to six fractional digits.
constexpr double kAbsoluteTolerance = 1e-6;

/// Limits on `first - second`.
struct DifferenceRange {
  ExprPtr first;
  ExprPtr second;
  double min = -HUGE_VAL;
  double max = HUGE_VAL;
};

/// Returns the operands of the subtraction `value`. Without ANSI mode an integer subtraction may wrap, and is not
/// matched.
std::optional<DifferenceRange> match_difference(ExprPtr value, const Settings& settings) {
  while (value->is_call("cast") && (can_up_cast(value->args[0]->type, value->type) || value->type == TypeId::Double) &&
         is_numeric(value->args[0]->type))
    value = value->args[0];
  const Exprs& args = value->args;
  if ((value->is_call("datediff") || value->is_call("date_diff")) && args.size() == 2)
    return DifferenceRange{bind_call("unix_date", {args[0]}, settings), bind_call("unix_date", {args[1]}, settings)};
  const bool is_exact = settings.ansi || !is_integral(value->type);
  if (!value->is_call("-") || args.size() != 2 || !is_numeric(value->type) || !is_exact) return std::nullopt;
  return DifferenceRange{args[0], args[1]};
}

std::optional<DifferenceRange> match_difference_range(const ExprPtr& condition, const Settings& settings) {
  const bool is_less = condition->is_call("<") || condition->is_call("<=");
  if ((!is_less && !condition->is_call(">") && !condition->is_call(">=")) || !is_deterministic(condition))
    return std::nullopt;
  const bool mirrored = condition->args[0]->is_literal();
  const ExprPtr& limit = condition->args[mirrored ? 0 : 1];
  ExprPtr value = strip_widening_cast(condition->args[mirrored ? 1 : 0]);
  if (!limit->is_literal() || !is_numeric(limit->type) || limit->value.is_null(0)) return std::nullopt;
  const double limit_value = cast_vector(limit->value, DoubleType, settings).at<double>(0);
  const bool is_upper = is_less != mirrored;
  const bool is_absolute = value->is_call("abs");
  std::optional<DifferenceRange> range = match_difference(is_absolute ? value->args[0] : value, settings);
  if (!range || !std::isfinite(limit_value) || (is_absolute && !is_upper)) return std::nullopt;
  if (is_upper) {
    range->max = limit_value;
  } else {
    range->min = limit_value;
  }
  if (is_absolute) range->min = -limit_value;
  return range;
}

void add_bounds(const DifferenceRange& range, Exprs& conditions, const Settings& settings) {
  const auto make_function_call = [&](std::string_view name, Exprs args) {
    return bind_call(name, std::move(args), settings);
  };
  const auto make_double = [](double value) { return make_literal(Vector::make_scalar(DoubleType, value)); };
  const ExprPtr first = make_implicit_cast(range.first, DoubleType, settings);
  const ExprPtr second = make_implicit_cast(range.second, DoubleType, settings);
  const double relative_tolerance =
      range.first->type == TypeId::Float ? kFloatRelativeTolerance : kDoubleRelativeTolerance;

  const auto make_bound = [&](const ExprPtr& value, double distance, double sign) {
    const ExprPtr widened = make_function_call(
        "+",
        {value, make_function_call("*", {make_function_call("abs", {value}), make_double(sign * relative_tolerance)})});
    return make_function_call(
        "+", {widened, make_double(distance + sign * (std::abs(distance) * relative_tolerance + kAbsoluteTolerance))});
  };

  if (range.max < HUGE_VAL) conditions.push_back(make_function_call("<=", {first, make_bound(second, range.max, 1)}));
  if (range.min > -HUGE_VAL) conditions.push_back(make_function_call(">=", {first, make_bound(second, range.min, -1)}));
}

}  // namespace

PlanPtr infer_range_predicates(const PlanPtr& plan, OptimizerContext& context) {
  return transform_up(plan, [&](const PlanPtr& node) {
    const auto* join = node->as<plan::Join>();
    if (!join) return node;
    std::vector<DifferenceRange> ranges;
    for (const ExprPtr& condition : join->conditions) {
      const auto range = match_difference_range(condition, context.settings);
      if (!range || can_fail(range->first) || can_fail(range->second)) continue;
      const auto existing = std::ranges::find_if(ranges, [&](const DifferenceRange& other) {
        return is_same_expr(other.first, range->first) && is_same_expr(other.second, range->second);
      });
      DifferenceRange& merged = existing == ranges.end() ? ranges.emplace_back(*range) : *existing;
      merged = {merged.first, merged.second, std::max(merged.min, range->min), std::min(merged.max, range->max)};
    }
    plan::Join bounded = *join;
    for (const DifferenceRange& range : ranges) {
      // NaN is greater than any limit, so it passes a lower limit without an upper one. An infinity makes a bound NaN.
      const bool may_be_non_finite =
          is_floating(range.first->type) && (range.max == HUGE_VAL || range.min == -HUGE_VAL);
      if (!may_be_non_finite) add_bounds(range, bounded.conditions, context.settings);
    }
    return bounded.conditions.size() == join->conditions.size() ? node : make_plan(std::move(bounded), node->inputs);
  });
}

}  // namespace tenon
