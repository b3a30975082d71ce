#include <cmath>
#include <optional>

#include "functions/aggregate/moments.hpp"
#include "functions/aggregate/state_accumulator.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"

// The aggregates that only pandas on Spark calls. Their brackets keep them out of SQL.
namespace tenon {
namespace {

using Result = std::optional<double>;

/// As in pandas, a smaller moment is a rounding error.
double round_to_zero(double moment) {
  constexpr double kMinMoment = 1e-14;
  return std::abs(moment) < kMinMoment ? 0 : moment;
}

/// The adjusted Fisher-Pearson coefficient.
Result compute_skewness(const Moments& state) {
  const double n = state.n;
  const double m2 = round_to_zero(state.m2);
  if (n < 3) return std::nullopt;
  return m2 == 0 ? 0 : std::sqrt(n - 1) * (n / (n - 2)) * round_to_zero(state.m3) / std::sqrt(m2 * m2 * m2);
}

/// The unbiased estimate of the excess kurtosis.
Result compute_kurtosis(const Moments& state) {
  const double n = state.n;
  if (n < 4) return std::nullopt;
  const double numerator = round_to_zero(n * (n + 1) * (n - 1) * state.m4);
  const double denominator = round_to_zero((n - 2) * (n - 3) * state.m2 * state.m2);
  return denominator == 0 ? 0 : numerator / denominator - (n - 1) / (n - 2) * ((n - 1) / (n - 3)) * 3;
}

template <class State, class... In, class Compute>
AggregateFunction make_statistic(CallSite& site, Compute compute) {
  for (std::size_t i = 0; i < sizeof...(In); ++i) site.coerce(i, DoubleType);
  return make_state_aggregate<State, In...>(site, DoubleType, [compute](const State& state, VectorBuilder& out) {
    const Result result = compute(state);
    if (!result) return out.append_null();
    out.append(*result);
  });
}

/// `compute(state, divisor)` gets the row count less the last argument, the delta degrees of freedom.
template <class State, class... In>
AggregateBinder make_ddof_binder(double (*compute)(const State&, double)) {
  return [compute](CallSite& site) {
    const auto ddof = static_cast<double>(site.get_constant(sizeof...(In), LongType).get_integer(0));
    return make_statistic<State, In...>(site, [=](const State& state) {
      return state.n == 0 || state.n == ddof ? std::nullopt : Result(compute(state, state.n - ddof));
    });
  };
}

/// Replaces the arguments with the first one, with `default_value` for NULL, and whether it is NULL. A state then sees
/// the rows that have a NULL too.
void expose_nulls(CallSite& site, const DataType& type, std::int32_t default_value) {
  const ExprPtr value = site.cast(site.args[0], type);
  site.args = {site.call("coalesce", {value, site.cast(make_int_literal(default_value), type)}),
               site.call("isnull", {value})};
}

template <class T>
struct PandasProduct {
  void update(T factor, bool is_null) { merge({.value = factor, .has_null = is_null}); }
  void merge(const PandasProduct& other) {
    has_null |= other.has_null;
    has_overflowed |= other.has_overflowed;
    if constexpr (std::is_integral_v<T>) {
      has_overflowed |= __builtin_mul_overflow(value, other.value, &value);
    } else {
      value *= other.value;
    }
  }

  T value = 1;
  bool has_null = false;
  bool has_overflowed = false;
};

template <class T>
AggregateFunction make_product(CallSite& site) {
  const ExprPtr null_option = site.args[1];
  const bool skips_nulls = site.get_constant(1, BooleanType).get_integer(0) != 0;
  expose_nulls(site, kTypeOf<T>, 1);
  site.args.push_back(null_option);
  const auto finalize = [skips_nulls, is_ansi = site.settings.ansi](const PandasProduct<T>& state, VectorBuilder& out) {
    if (state.has_overflowed && is_ansi) throw_error("ARITHMETIC_OVERFLOW", "The product overflows BIGINT.");
    if (state.has_null && !skips_nulls) return out.append_null();
    out.append(state.value);
  };
  AggregateFunction function = make_state_aggregate<PandasProduct<T>, T, bool>(site, kTypeOf<T>, finalize);
  function.nullable = !skips_nulls;
  return function;
}

AggregateFunction bind_product(CallSite& site) {
  return is_integral(site.coerce_numeric(0)) ? make_product<std::int64_t>(site) : make_product<double>(site);
}

// The next two states depend on the order of their rows. `later` holds the rows that follow those of the state.

struct ExponentialMean {
  void update(double value, bool is_null, double row_decay) {
    merge({.weighted_sum = value, .total_weight = is_null ? 0.0 : 1.0, .decay = row_decay});
  }
  void merge(const ExponentialMean& later) {
    weighted_sum = weighted_sum * later.decay + later.weighted_sum;
    total_weight = total_weight * later.decay + later.total_weight;
    decay *= later.decay;
    // The weights may have decayed to 0 since the last value.
    if (later.total_weight > 0) mean = weighted_sum / total_weight;
    has_value |= later.total_weight > 0;
  }

  double weighted_sum = 0;
  double total_weight = 0;
  /// The factor by which these rows reduce the weights of earlier ones.
  double decay = 1;
  double mean = 0;
  bool has_value = false;
};

/// The arguments are the value, the smoothing factor, and whether a NULL leaves the weights unchanged.
AggregateFunction bind_exponential_mean(CallSite& site) {
  const double alpha = site.get_constant(1, DoubleType).at<double>(0);
  if (!(alpha > 0 && alpha <= 1))
    throw_error("INVALID_PARAMETER_VALUE", "The parameter `alpha` of `ewm` must be in (0, 1], but is {}.", alpha);
  const bool skips_nulls = site.get_constant(2, BooleanType).get_integer(0) != 0;
  const auto make_double = [](double value) { return make_literal(Vector::make_scalar(DoubleType, value)); };
  expose_nulls(site, DoubleType, 0);
  site.args.push_back(
      site.call("if", {site.args[1], make_double(skips_nulls ? 1 : 1 - alpha), make_double(1 - alpha)}));
  return make_state_aggregate<ExponentialMean, double, bool, double>(
      site, DoubleType, [](const ExponentialMean& state, VectorBuilder& out) {
        if (!state.has_value) return out.append_null();
        out.append(state.mean);
      });
}

struct TrailingNulls {
  void update(bool is_null) { merge({.count = is_null ? 1 : 0, .has_value = !is_null}); }
  void merge(const TrailingNulls& later) {
    count = later.has_value ? later.count : count + later.count;
    has_value |= later.has_value;
  }

  std::int32_t count = 0;
  bool has_value = false;
};

AggregateFunction bind_null_index(CallSite& site) {
  site.args[0] = site.call("isnull", {site.args[0]});
  return make_state_aggregate<TrailingNulls, bool>(
      site, IntegerType, [](const TrailingNulls& state, VectorBuilder& out) { out.append(state.count); });
}

}  // namespace

void register_pandas_aggregates(FunctionRegistry& registry) {
  const auto compute_variance = [](const Variance& state, double divisor) { return state.m2 / divisor; };
  const auto compute_deviation = [](const Variance& state, double divisor) { return std::sqrt(state.m2 / divisor); };
  const auto compute_covariance = [](const CoMoments& state, double divisor) { return state.xy / divisor; };
  registry.add_aggregate("[pandas_var]", 2, make_ddof_binder<Variance, double>(compute_variance))
      .set_label_format("pandas_variance({})");
  registry.add_aggregate("[pandas_stddev]", 2, make_ddof_binder<Variance, double>(compute_deviation))
      .set_label_format("pandas_stddev({})");
  registry.add_aggregate("[pandas_covar]", 3, make_ddof_binder<CoMoments, double, double>(compute_covariance))
      .set_label_format("pandas_covar({}, {})");
  registry
      .add_aggregate("[pandas_skew]", 1,
                     [](CallSite& site) { return make_statistic<Moments, double>(site, compute_skewness); })
      .set_display_name("pandas_skewness");
  registry
      .add_aggregate("[pandas_kurt]", 1,
                     [](CallSite& site) { return make_statistic<Moments, double>(site, compute_kurtosis); })
      .set_display_name("pandas_kurtosis");
  registry.add_aggregate("[pandas_product]", 2, bind_product).set_label_format("pandas_product({})");
  registry.add_aggregate("[ewm]", 3, bind_exponential_mean).set_display_name("ewm");
  registry.add_aggregate("[null_index]", 1, bind_null_index).set_display_name("null_index");
}

}  // namespace tenon
