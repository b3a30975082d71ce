#include <cmath>
#include <utility>
#include "functions/aggregate/moments.hpp"
#include "functions/aggregate/state_accumulator.hpp"
#include "functions/functions.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"

namespace tenon {
namespace {

using Result = std::optional<double>;

Result divide_or_null(double dividend, double divisor) {
  return divisor == 0 ? std::nullopt : Result(dividend / divisor);
}
Result sqrt_or_null(Result square) { return square ? Result(std::sqrt(*square)) : std::nullopt; }

/// Returns whether Spark before 3.1 gave NaN for the function `name`, where it now gives NULL for `row_count` rows.
bool was_nan_for_null(std::string_view name, double row_count) {
  return row_count > 0 && !name.starts_with("regr_") && (name != "corr" || row_count == 1);
}

/// `finalize` is called only for groups with at least one row.
template <class State, class... In>
void add_statistic(FunctionRegistry& registry, std::string_view names, Result (*finalize)(const State&)) {
  registry.add_aggregate(names, sizeof...(In), [names, finalize](CallSite& site) {
    site.coerce_all(DoubleType);
    const bool is_legacy = site.settings.get_bool("spark.sql.legacy.statisticalAggregate");
    return make_state_aggregate<State, In...>(site, DoubleType, [=](const State& state, VectorBuilder& out) {
      Result result = state.n == 0 ? std::nullopt : finalize(state);
      if (!result && is_legacy && was_nan_for_null(names, state.n)) result = std::nan("");
      result ? out.append(*result) : out.append_null();
    });
  });
}

/// The average of the argument at `index`, over the rows where the other argument is not NULL.
AggregateFunction bind_paired_average(CallSite& site, std::size_t index) {
  site.coerce_numeric(0);
  site.coerce_numeric(1);
  const ExprPtr has_pair = site.call("isnotnull", {site.args[1 - index]});
  return bind_aggregate("avg", {site.call("if", {has_pair, site.args[index], make_null_literal(site.type(index))})},
                        site.settings);
}

template <class Operation, std::int64_t Identity>
struct BitFold {
  void update(std::int64_t value) { merge({value, true}); }
  void merge(const BitFold& other) { *this = {Operation()(bit_count, other.bit_count), has_value || other.has_value}; }

  std::int64_t bit_count = Identity;
  bool has_value = false;
};

template <class State>
AggregateFunction bind_bit_fold(CallSite& site) {
  const DataType type = site.type(0) == TypeId::Null ? IntegerType : site.type(0);
  if (!is_integral(type)) site.throw_type_mismatch(0, "INTEGRAL");
  site.coerce(0, LongType);
  return make_state_aggregate<State, std::int64_t>(site, type, [](const State& state, VectorBuilder& out) {
    state.has_value ? out.append_integer(state.bit_count) : out.append_null();
  });
}

}  // namespace

void register_statistical_aggregates(FunctionRegistry& registry) {
  const auto add_variance = [&](std::string_view names, Result (*finalize)(const Variance&)) {
    add_statistic<Variance, double>(registry, names, finalize);
  };
  const auto add_univariate = [&](std::string_view names, Result (*finalize)(const Moments&)) {
    add_statistic<Moments, double>(registry, names, finalize);
  };
  add_variance("var_samp variance", [](const Variance& s) { return divide_or_null(s.m2, s.n - 1); });
  add_variance("var_pop", [](const Variance& s) { return divide_or_null(s.m2, s.n); });
  add_variance("stddev_samp stddev std", [](const Variance& s) { return sqrt_or_null(divide_or_null(s.m2, s.n - 1)); });
  add_variance("stddev_pop", [](const Variance& s) { return sqrt_or_null(divide_or_null(s.m2, s.n)); });
  add_univariate("skewness",
                 [](const Moments& s) { return divide_or_null(std::sqrt(s.n) * s.m3, std::sqrt(s.m2 * s.m2 * s.m2)); });
  add_univariate("kurtosis",
                 [](const Moments& s) { return s.m2 == 0 ? std::nullopt : Result(s.n * s.m4 / (s.m2 * s.m2) - 3); });

  const auto add_bivariate = [&](std::string_view names, Result (*finalize)(const CoMoments&)) {
    add_statistic<CoMoments, double, double>(registry, names, finalize);
  };
  add_bivariate("covar_samp", [](const CoMoments& s) { return divide_or_null(s.xy, s.n - 1); });
  add_bivariate("covar_pop", [](const CoMoments& s) { return divide_or_null(s.xy, s.n); });
  add_bivariate("corr", [](const CoMoments& s) { return divide_or_null(s.xy, std::sqrt(s.xx * s.yy)); });
  registry.add_aggregate("regr_avgx", 2, [](CallSite& site) { return bind_paired_average(site, 1); });
  registry.add_aggregate("regr_avgy", 2, [](CallSite& site) { return bind_paired_average(site, 0); });
  add_bivariate("regr_sxx", [](const CoMoments& s) { return Result(s.xx); });
  add_bivariate("regr_syy", [](const CoMoments& s) { return Result(s.yy); });
  add_bivariate("regr_sxy", [](const CoMoments& s) { return Result(s.xy); });
  add_bivariate("regr_slope", [](const CoMoments& s) { return divide_or_null(s.xy, s.xx); });
  add_bivariate("regr_intercept", [](const CoMoments& s) {
    return s.xx == 0 ? std::nullopt : Result(s.y_mean - s.xy / s.xx * s.x_mean);
  });
  add_bivariate("regr_r2", [](const CoMoments& s) {
    return s.xx != 0 && s.yy == 0 ? 1 : divide_or_null(s.xy * s.xy, s.xx * s.yy);
  });
  registry.add_aggregate("regr_count", 2,
                         [](CallSite& site) { return bind_aggregate("count", site.args, site.settings); });

  registry.add_aggregate("bit_and", 1, bind_bit_fold<BitFold<std::bit_and<>, -1>>);
  registry.add_aggregate("bit_or", 1, bind_bit_fold<BitFold<std::bit_or<>, 0>>);
  registry.add_aggregate("bit_xor", 1, bind_bit_fold<BitFold<std::bit_xor<>, 0>>);
}

}  // namespace tenon
