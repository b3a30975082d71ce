#include <fmt/format.h>

#include <algorithm>

#include "functions/aggregate/object_accumulator.hpp"
#include "functions/aggregate/percentile_arguments.hpp"
#include "functions/sketches/java_random.hpp"
#include "functions/sketches/register_sketches.hpp"
#include "functions/sketches/sketch_bytes.hpp"
#include "runtime/task_context.hpp"
#include "vector/compare.hpp"

namespace tenon {
namespace {

constexpr std::string_view kToDoubleFunction = "(histogram_value)";

/// The streaming histogram of Ben-Haim and Tom-Tov. Each new value is a bin, and the closest bins are merged.
struct HistogramAggregate {
  static constexpr std::int64_t kSparkSeed = 31'183;

  struct Bin {
    double center;
    double count;
  };
  struct State {
    std::size_t get_byte_count() const { return bins.size() * sizeof(Bin); }

    /// Sorted by center.
    TrackedVector<Bin> bins;
    /// Chooses among equally close pairs of bins.
    JavaRandom random{kSparkSeed};
  };

  static State create_state() { return {}; }

  static void merge_closest_bins(State& state) {
    TrackedVector<Bin>& bins = state.bins;
    std::size_t closest = 0;
    double min_distance = bins[1].center - bins[0].center;
    int tie_count = 1;
    for (std::size_t i = 1; i + 1 < bins.size(); ++i) {
      const double distance = bins[i + 1].center - bins[i].center;
      if (distance < min_distance) {
        min_distance = distance;
        closest = i;
        tie_count = 1;
      } else if (distance == min_distance) {
        ++tie_count;
        if (state.random.next_double() <= 1.0 / tie_count) closest = i;
      }
    }
    const Bin left = bins[closest];
    const Bin right = bins[closest + 1];
    const double count = left.count + right.count;
    bins[closest] = {.center = left.center * (left.count / count) + right.center / count * right.count, .count = count};
    bins.erase(bins.begin() + static_cast<std::ptrdiff_t>(closest) + 1);
  }

  static void add_bin(State& state, Bin bin) {
    const auto precedes = [&](const Bin& other) { return is_less(other.center, bin.center); };
    const auto next = std::ranges::partition_point(state.bins, precedes);
    if (next != state.bins.end() && next->center == bin.center) {
      next->count += bin.count;
    } else {
      state.bins.insert(next, bin);
    }
  }

  void update(State& state, double value) const {
    add_bin(state, {.center = value, .count = 1});
    if (state.bins.size() > max_bin_count) merge_closest_bins(state);
  }

  static void write_state(const State& state, std::string& bytes) { bytes = view_as_bytes(state.bins); }
  /// Unlike Spark, it merges bins with equal centers, so that an exact histogram does not depend on the partitions.
  void merge(State& state, std::string_view bytes) const {
    for (; !bytes.empty(); bytes.remove_prefix(sizeof(Bin))) add_bin(state, load<Bin>(bytes.data()));
    while (state.bins.size() > max_bin_count) {
      check_cancelled();
      merge_closest_bins(state);
    }
  }

  void append_result(const State& state, VectorBuilder& out) const {
    if (state.bins.empty()) return out.append_null();
    const TypedBuffer<double> centers(state.bins.size());
    std::ranges::transform(state.bins, centers.begin(), &Bin::center);
    const Vector values = convert_doubles(Vector::make_flat(DoubleType, centers), value_type);
    VectorBuilder& entries = out.child(0);
    for (std::size_t i = 0; i < state.bins.size(); ++i) {
      entries.child(0).append_from(values, i);
      entries.child(1).append(state.bins[i].count);
      entries.finish_nested_value();
    }
    out.finish_nested_value();
  }

  DataType value_type;
  std::size_t max_bin_count;
};

ExprPtr bind_to_double(CallSite& site) {
  const auto evaluate_batch = [](Vectors args, std::size_t) { return convert_to_doubles(flatten(args[0])); };
  return site.make_expr(DoubleType, {.eager = evaluate_batch, .fallible = false});
}

AggregateFunction bind_histogram(CallSite& site) {
  if (site.type(0) != TypeId::Time) coerce_discrete_percentile_input(site);
  const auto bin_count = site.get_constant(1, IntegerType).at<std::int32_t>(0);
  if (bin_count < 2)
    site.throw_invalid_arguments("VALUE_OUT_OF_RANGE", fmt::format("`nb` must be at least 2, but is {}", bin_count));
  const HistogramAggregate aggregate{.value_type = site.type(0), .max_bin_count = static_cast<std::size_t>(bin_count)};
  site.args[0] = site.call(kToDoubleFunction, {site.args[0]});
  const DataType type = DataType::array(DataType::structOf({{"x", aggregate.value_type}, {"y", DoubleType}}));
  AggregateFunction function = make_object_aggregate<double>(site, type, aggregate);
  function.nullable = true;
  return function;
}

}  // namespace

void register_histogram_numeric(FunctionRegistry& registry) {
  registry.add(kToDoubleFunction, 1, bind_to_double);
  registry.add_aggregate("histogram_numeric", 2, bind_histogram);
}

}  // namespace tenon
