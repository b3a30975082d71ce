#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <limits>
#include <numbers>
#include <numeric>

#include "functions/aggregate/object_accumulator.hpp"
#include "functions/sketches/java_random.hpp"
#include "functions/sketches/register_sketches.hpp"
#include "functions/sketches/sketch_arguments.hpp"
#include "functions/sketches/sketch_bytes.hpp"
#include "vector/hash.hpp"

namespace tenon {
namespace {

/// Spark's CountMinSketch: a table of counters, with one hash function for each of its rows.
struct CountMinAggregate {
  struct State {
    std::size_t get_byte_count() const { return counters.size() * sizeof(std::int64_t); }

    /// Empty until the first value arrives.
    TrackedVector<std::int64_t> counters;
  };

  static State create_state() { return {}; }
  std::int64_t* get_counters(State& state) const {
    state.counters.resize(multipliers.size() * width);
    return state.counters.data();
  }

  void update(State& state, std::int64_t value) const {
    std::int64_t* counters = get_counters(state);
    for (std::size_t row = 0; row < multipliers.size(); ++row) {
      const std::uint64_t product = multipliers[row] * value;
      const std::uint32_t hash = (product + (product >> 32)) & std::numeric_limits<std::int32_t>::max();
      ++counters[row * width + hash % width];
    }
  }
  void update(State& state, std::string_view value) const {
    std::int64_t* counters = get_counters(state);
    const std::uint32_t first_hash = hash_murmur3(value, 0);
    const std::uint32_t second_hash = hash_murmur3(value, first_hash);
    for (std::size_t row = 0; row < multipliers.size(); ++row) {
      const auto hash = static_cast<std::int32_t>(first_hash + row * second_hash);
      ++counters[row * width + std::abs(hash % width)];
    }
  }

  static void write_state(const State& state, std::string& bytes) { bytes = view_as_bytes(state.counters); }
  void merge(State& state, std::string_view bytes) const {
    if (bytes.empty()) return;
    std::int64_t* counters = get_counters(state);
    for (std::size_t i = 0; i < state.counters.size(); ++i)
      counters[i] += load<std::int64_t>(&bytes[i * sizeof(std::int64_t)]);
  }

  void append_result(State& state, VectorBuilder& out) const {
    constexpr std::int32_t kVersion = 1;
    const std::int64_t* counters = get_counters(state);
    const std::int64_t value_count = std::reduce(counters, counters + width);
    std::string& bytes = get_scratch_string();
    append_big_endian(bytes, kVersion, value_count, static_cast<std::int32_t>(multipliers.size()), width);
    for (const std::uint64_t multiplier : multipliers) append_big_endian(bytes, multiplier);
    for (const std::int64_t counter : state.counters) append_big_endian(bytes, counter);
    out.append_string(bytes);
  }

  std::int32_t width;
  std::vector<std::uint64_t> multipliers{};
};

CountMinAggregate get_aggregate(CallSite& site) {
  constexpr double kMaxCounterCount = 250e6;
  const auto error = site.get_constant(1, DoubleType).at<double>(0);
  const auto confidence = site.get_constant(2, DoubleType).at<double>(0);
  const auto seed = site.get_constant(3, LongType).at<std::int64_t>(0);
  const double width = std::ceil(2 / error);
  const double depth = std::ceil(-std::log1p(-confidence) / std::numbers::ln2);
  if (!(confidence > 0) || !(confidence < 1)) {
    site.throw_invalid_arguments("VALUE_OUT_OF_RANGE",
                                 fmt::format("`confidence` must be between 0 and 1, but is {}", confidence));
  }
  if (!(width > 0) || width * depth > kMaxCounterCount) {
    site.throw_invalid_arguments(
        "VALUE_OUT_OF_RANGE", fmt::format("`eps` must be positive and give a sketch of under 2 GB, but is {}", error));
  }
  CountMinAggregate aggregate{.width = static_cast<std::int32_t>(width)};
  JavaRandom random(static_cast<std::int32_t>(seed));
  aggregate.multipliers.resize(static_cast<std::size_t>(depth));
  for (std::uint64_t& multiplier : aggregate.multipliers) multiplier = random.next_int();
  return aggregate;
}

AggregateFunction bind_count_min_sketch(CallSite& site) {
  require_any_type(site, 0,
                   {TypeId::Long, TypeId::Integer, TypeId::Short, TypeId::Byte, TypeId::String, TypeId::Binary});
  site.require_type(1, TypeId::Double);
  site.require_type(2, TypeId::Double);
  require_any_type(site, 3, {TypeId::Integer, TypeId::Long});
  const CountMinAggregate aggregate = get_aggregate(site);
  if (is_string_or_binary(site.type(0))) return make_object_aggregate<Bytes>(site, BinaryType, aggregate);
  site.coerce(0, LongType);
  return make_object_aggregate<std::int64_t>(site, BinaryType, aggregate);
}

}  // namespace

void register_count_min_sketch(FunctionRegistry& registry) {
  registry.add_aggregate("count_min_sketch", 4, bind_count_min_sketch);
}

}  // namespace tenon
