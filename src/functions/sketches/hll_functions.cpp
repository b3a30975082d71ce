#include <algorithm>
#include <utility>

#include "functions/aggregate/object_accumulator.hpp"
#include "functions/sketches/hll_sketch.hpp"
#include "functions/sketches/register_sketches.hpp"
#include "functions/sketches/sketch_arguments.hpp"
#include "functions/sketches/sketch_hashes.hpp"

namespace tenon {
namespace {

HllSketch read_sketch(std::string_view bytes, std::string_view function) {
  return HllSketch::deserialize({bytes, "HLL_INVALID_INPUT_SKETCH_BUFFER", function});
}

void check_same_precision(const HllSketch& left, const HllSketch& right, std::string_view function) {
  if (left.empty() || right.empty() || left.precision() == right.precision()) return;
  throw_error(
      "HLL_UNION_DIFFERENT_LG_K",
      "Sketches have different `lgConfigK` values: {} and {}. Pass true as `allowDifferentLgConfigK` of `{}` to "
      "merge them.",
      left.precision(), right.precision(), function);
}

struct HllBuildAggregate {
  HllSketch create_state() const { return HllSketch(precision); }
  static void update(HllSketch& sketch, Coupon coupon) { sketch.insert(coupon); }
  static void write_state(const HllSketch& sketch, std::string& bytes) { sketch.serialize(bytes); }
  static void merge(HllSketch& sketch, std::string_view bytes) {
    HllSketch other = read_sketch(bytes, "hll_sketch_agg");
    if (!sketch.empty()) return sketch.merge(other);
    sketch = std::move(other);
  }
  static void append_result(const HllSketch& sketch, VectorBuilder& out) { append_sketch(out, sketch); }

  int precision;
};

struct HllUnionAggregate {
  static constexpr std::string_view kName = "hll_union_agg";

  struct State {
    std::size_t get_byte_count() const { return sketch.get_byte_count(); }

    HllSketch sketch{HllSketch::kDefaultPrecision};
    bool has_input = false;
  };

  static State create_state() { return {}; }
  /// The union has the precision of its first input that is not empty.
  void update(State& state, std::string_view bytes) const {
    const HllSketch other = read_sketch(bytes, kName);
    if (!state.has_input || (state.sketch.empty() && !other.empty()))
      state = {.sketch = HllSketch(other.precision()), .has_input = true};
    if (!allows_different_precisions) check_same_precision(state.sketch, other, kName);
    state.sketch.merge(other);
  }
  static void write_state(const State& state, std::string& bytes) {
    if (state.has_input) state.sketch.serialize(bytes);
  }
  void merge(State& state, std::string_view bytes) const {
    if (!bytes.empty()) update(state, bytes);
  }
  static void append_result(const State& state, VectorBuilder& out) { append_sketch(out, state.sketch); }

  bool allows_different_precisions;
};

AggregateFunction bind_hll_aggregate(CallSite& site) {
  require_any_type(site, 0, {TypeId::Integer, TypeId::Long, TypeId::String, TypeId::Binary});
  const std::int32_t precision = get_size_parameter(site, 1, "HLL_K_MUST_BE_CONSTANT");
  check_size_parameter(site.name, "lgConfigK", precision, HllSketch::kMinPrecision, HllSketch::kMaxPrecision,
                       "HLL_INVALID_LG_K");
  replace_key_with_coupon(site);
  return make_object_aggregate<Coupon>(site, BinaryType, HllBuildAggregate{precision});
}

AggregateFunction bind_union_aggregate(CallSite& site) {
  site.require_type(0, TypeId::Binary);
  site.require_type(1, TypeId::Boolean);
  return make_object_aggregate<Bytes>(site, BinaryType,
                                      HllUnionAggregate{site.get_constant(1, BooleanType).at<bool>(0)});
}

ExprPtr bind_hll_estimate(CallSite& site) {
  site.require_type(0, TypeId::Binary);
  return make_sketch_expr(site, LongType, [](Vectors args, std::size_t row, VectorBuilder& out) {
    out.append(round_estimate(read_sketch(args[0].get_string(row), "hll_sketch_estimate").estimate()));
  });
}

HllSketch unite_hll_sketches(HllSketch left, const HllSketch& right) {
  int precision = std::min(left.precision(), right.precision());
  if (left.empty() != right.empty()) precision = (left.empty() ? right : left).precision();
  if (left.precision() != precision) {
    const HllSketch original = std::exchange(left, HllSketch(precision));
    left.merge(original);
  }
  left.merge(right);
  return left;
}

ExprPtr bind_union(CallSite& site) {
  site.require_type(0, TypeId::Binary);
  site.require_type(1, TypeId::Binary);
  site.require_type(2, TypeId::Boolean);
  return make_sketch_expr(site, BinaryType, [name = site.name](Vectors args, std::size_t row, VectorBuilder& out) {
    HllSketch left = read_sketch(args[0].get_string(row), name);
    const HllSketch right = read_sketch(args[1].get_string(row), name);
    if (!args[2].at<bool>(row)) check_same_precision(left, right, name);
    append_sketch(out, unite_hll_sketches(std::move(left), right));
  });
}

}  // namespace

void register_hll_functions(FunctionRegistry& registry) {
  registry.add_aggregate("hll_sketch_agg", 2, bind_hll_aggregate)
      .set_default_args({make_int_literal(HllSketch::kDefaultPrecision)});
  registry.add_aggregate(HllUnionAggregate::kName, 2, bind_union_aggregate)
      .set_default_args({make_boolean_literal(false)});
  registry.add("hll_sketch_estimate", 1, bind_hll_estimate);
  registry.add("hll_union", 3, bind_union).set_default_args({make_boolean_literal(false)});
}

}  // namespace tenon
