#include "physical/join_distance.hpp"

#include <cmath>

#include "casts/cast.hpp"
#include "casts/coercion.hpp"
#include "functions/bind_info.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/evaluate.hpp"

namespace tenon {
namespace {

using physical::JoinDistance;
using Metric = JoinDistance::Metric;

/// Every decimal with up to this many digits has a distinct DOUBLE.
constexpr int kMaxExactDoubleDigits = 15;
constexpr std::size_t kMaxDimensionCount = 64;

/// Returns the value of `expr` if it is a finite numeric constant.
std::optional<double> find_constant(const ExprPtr& expr) {
  ExprPtr operand = expr;
  while (operand->is_call("cast") && is_floating(operand->type)) operand = ExprPtr(operand->args[0]);
  if (!operand->is_literal() || !is_numeric(operand->type) || operand->value.is_null(0)) return std::nullopt;
  const double value = cast_vector(evaluate_constant(expr), DoubleType, {}).at<double>(0);
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

/// Returns the operand of the casts around `expr` that preserve the order of numbers.
ExprPtr strip_monotonic_casts(ExprPtr expr) {
  while (expr->is_call("cast") && is_numeric(expr->type) && is_numeric(expr->args[0]->type) &&
         (is_floating(expr->type) || can_up_cast(expr->args[0]->type, expr->type)))
    expr = ExprPtr(expr->args[0]);
  return expr;
}

/// An expression that is a monotonic function of `operand`.
struct MonotonicOperand {
  ExprPtr operand;
  bool is_decreasing;
};

std::optional<MonotonicOperand> match_monotonic_call(const Expr& call) {
  if (call.is_call("-x") || call.is_call("negative")) return MonotonicOperand{call.args[0], true};
  // Other types can overflow.
  if (!is_floating(call.type) || call.args.size() != 2) return std::nullopt;
  for (const std::size_t i : {0, 1}) {
    const std::optional<double> constant = find_constant(call.args[1 - i]);
    if (!constant) continue;
    if (call.is_call("+") || call.is_call("-")) return MonotonicOperand{call.args[i], call.is_call("-") && i == 1};
    if (*constant != 0 && (call.is_call("*") || (call.is_call("/") && i == 0)))
      return MonotonicOperand{call.args[i], *constant < 0};
  }
  return std::nullopt;
}

/// A decimal result with the maximum precision may have been rounded.
bool is_exact_arithmetic(const Expr& call) {
  return call.type != TypeId::Decimal || call.type.precision() < DataType::kMaxPrecision;
}

class DistanceMatcher {
 public:
  DistanceMatcher(const Layout& probe, const Layout& build)
      : probe_columns_(get_column_ids(probe.columns())), build_columns_(get_column_ids(build.columns())) {}

  std::optional<JoinDistance> match(const plan::Nearest& nearest) && {
    if (!is_deterministic(nearest.ranking) || !can_walk_as_tree(nearest.ranking)) return std::nullopt;
    ExprPtr value = strip_monotonic_casts(nearest.ranking);
    bool is_largest_first = nearest.is_similarity;
    while (const auto call = match_monotonic_call(*value)) {
      value = strip_monotonic_casts(call->operand);
      is_largest_first ^= call->is_decreasing;
    }
    if (!(is_largest_first ? match_similarity(*value) : match_distance(value))) return std::nullopt;
    return std::move(distance_);
  }

 private:
  bool match_similarity(const Expr& value) {
    const bool is_cosine = value.is_call("vector_cosine_similarity");
    distance_.metric = is_cosine ? Metric::VectorCosine : Metric::VectorInnerProduct;
    return (is_cosine || value.is_call("vector_inner_product")) && add_coordinates(value.args[0], value.args[1]);
  }

  bool match_distance(const ExprPtr& value) {
    if (value->is_call("vector_l2_distance")) {
      distance_.metric = Metric::VectorL2;
      return add_coordinates(value->args[0], value->args[1]);
    }
    if (value->is_call("hypot")) {
      metric_ = Metric::Euclidean;
      if (!add_difference(value->args[0]) || !add_difference(value->args[1])) return false;
    } else if (!add_terms(value->is_call("sqrt") ? value->args[0] : value)) {
      return false;
    }
    if (distance_.probe_coordinates.size() > 1) return convert_to_points();
    distance_.metric = Metric::OneDimensional;
    return distance_.probe_coordinates[0]->type == distance_.build_coordinates[0]->type;
  }

  bool convert_to_points() {
    distance_.metric = *metric_;
    const Settings settings;
    for (Exprs* coordinates : {&distance_.probe_coordinates, &distance_.build_coordinates}) {
      for (ExprPtr& coordinate : *coordinates) {
        const DataType& type = coordinate->type;
        if (!is_numeric(type) || (type == TypeId::Decimal && type.precision() > kMaxExactDoubleDigits)) return false;
        coordinate = make_implicit_cast(coordinate, DoubleType, settings);
      }
    }
    return distance_.probe_coordinates.size() <= kMaxDimensionCount;
  }

  /// Matches a sum of squared differences, or one of absolute differences.
  bool add_terms(const ExprPtr& sum) {
    const ExprPtr term = strip_monotonic_casts(sum);
    if (term->args.empty() || !is_exact_arithmetic(*term)) return false;
    const ExprPtr& operand = term->args[0];
    bool is_match = false;
    if (term->is_call("+")) {
      is_match = add_terms(operand) && add_terms(term->args[1]);
    } else if (term->is_call("abs")) {
      is_match = try_set_metric(Metric::Manhattan) && add_difference(operand);
    } else if (term->is_call("*")
                   ? is_same_expr(operand, term->args[1])
                   : (term->is_call("pow") || term->is_call("power")) && find_constant(term->args[1]) == 2) {
      is_match = try_set_metric(Metric::Euclidean) && add_difference(operand);
    }
    const double max_value = get_max_value(term->type);
    limit_distance(metric_ == Metric::Euclidean ? std::sqrt(max_value) : max_value);
    return is_match;
  }

  bool add_difference(const ExprPtr& value) {
    const ExprPtr call = strip_monotonic_casts(value);
    if (call->is_call("abs")) return add_difference(call->args[0]);
    if (call->is_call("datediff") || call->is_call("date_diff")) return add_coordinates(call->args[0], call->args[1]);
    if (!call->is_call("-") || !is_exact_arithmetic(*call) || is_datetime(call->type)) return false;
    limit_distance(get_max_value(call->type));
    if (call->args[0]->type != TypeId::Timestamp) return add_coordinates(call->args[0], call->args[1]);
    // The difference of two timestamps is that of their local times.
    Settings settings;
    settings.time_zone = call->kernel->bind_info->time_zone;
    return add_coordinates(make_implicit_cast(call->args[0], TimestampNTZType, settings),
                           make_implicit_cast(call->args[1], TimestampNTZType, settings));
  }

  bool add_coordinates(ExprPtr first, ExprPtr second) {
    if (!refers_only_to(second, build_columns_) || !refers_only_to(first, probe_columns_)) std::swap(first, second);
    distance_.probe_coordinates.push_back(first);
    distance_.build_coordinates.push_back(second);
    return refers_only_to(first, probe_columns_) && refers_only_to(second, build_columns_);
  }

  bool try_set_metric(Metric metric) { return std::exchange(metric_, metric).value_or(metric) == metric; }

  /// Returns a bound, with a margin for rounding, below which `type` does not overflow.
  static double get_max_value(const DataType& type) {
    constexpr double kMargin = 0.999;
    if (!is_integral(type)) return std::numeric_limits<double>::infinity();
    return visit_integer(type, []<class T>(T) { return kMargin * static_cast<double>(std::numeric_limits<T>::max()); });
  }

  void limit_distance(double limit) { distance_.max_distance = std::min(distance_.max_distance, limit); }

  ColumnSet probe_columns_;
  ColumnSet build_columns_;
  /// The metric of the terms so far.
  std::optional<Metric> metric_;
  JoinDistance distance_{.metric = Metric::OneDimensional};
};

}  // namespace

std::optional<JoinDistance> match_join_distance(const physical::Join& join, const Layout& probe, const Layout& build) {
  if (!join.logical.nearest) return std::nullopt;
  std::optional<JoinDistance> distance = DistanceMatcher(probe, build).match(*join.logical.nearest);
  // Only the sorted search works within each key.
  if (distance && distance->metric != Metric::OneDimensional && !join.keys.probe.empty()) return std::nullopt;
  return distance;
}

std::string_view get_search_name(Metric metric) {
  if (metric == Metric::OneDimensional) return "Sorted";
  return metric == Metric::Euclidean || metric == Metric::Manhattan ? "KdTree" : "Vector";
}

}  // namespace tenon
