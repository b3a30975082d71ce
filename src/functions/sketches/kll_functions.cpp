#include <algorithm>
#include <cmath>
#include <optional>

#include "functions/aggregate/object_accumulator.hpp"
#include "functions/sketches/kll_sketch.hpp"
#include "functions/sketches/register_sketches.hpp"
#include "functions/sketches/sketch_arguments.hpp"
#include "vector/compare.hpp"

namespace tenon {
namespace {

constexpr std::string_view kInvalidSketch = "KLL_INVALID_INPUT_SKETCH_BUFFER";

using RankedItems = TrackedVector<KllSketch::RankedItem>;

/// A function, and the type of the items in its sketches.
struct KllCall {
  KllSketch read_sketch(std::string_view bytes) const {
    return KllSketch::deserialize({bytes, kInvalidSketch, function}, type);
  }

  std::string function;
  TypeId type;
};

/// Takes values or sketches.
struct KllAggregate {
  struct State {
    std::size_t get_byte_count() const { return sketch.get_byte_count(); }

    KllSketch sketch;
    /// Without a parameter, a merge takes `k` from its first input.
    bool has_k;
  };

  State create_state() const { return {.sketch = KllSketch(k.value_or(KllSketch::kDefaultK)), .has_k = k.has_value()}; }
  static void update(State& state, std::int64_t value) { state.sketch.insert(value); }
  static void update(State& state, double value) {
    if (!std::isnan(value)) state.sketch.insert(to_ordered_integer(value));
  }
  void update(State& state, std::string_view bytes) const {
    const KllSketch other = call.read_sketch(bytes);
    if (!state.has_k) state = {.sketch = KllSketch(other.k()), .has_k = true};
    state.sketch.merge(other);
  }
  void write_state(const State& state, std::string& bytes) const {
    if (state.has_k) state.sketch.serialize(bytes, call.type);
  }
  void merge(State& state, std::string_view bytes) const {
    if (!bytes.empty()) update(state, bytes);
  }
  void append_result(const State& state, VectorBuilder& out) const { append_sketch(out, state.sketch, call.type); }

  KllCall call;
  std::optional<int> k;
};

std::optional<int> get_k(CallSite& site) {
  if (site.args.size() < 2) return std::nullopt;
  site.require_type(1, TypeId::Integer);
  const auto k = site.get_constant(1, IntegerType).at<std::int32_t>(0);
  run_as_type_check(site, [&] {
    check_size_parameter(site.name, "k", k, KllSketch::kMinK, KllSketch::kMaxK, "KLL_SKETCH_K_OUT_OF_RANGE");
  });
  return k;
}

AggregateFunction bind_kll_aggregate(CallSite& site, const KllCall& call) {
  if (call.type == TypeId::Long)
    require_any_type(site, 0, {TypeId::Long, TypeId::Integer, TypeId::Short, TypeId::Byte});
  if (call.type == TypeId::Float) require_any_type(site, 0, {TypeId::Float});
  if (call.type == TypeId::Double) require_any_type(site, 0, {TypeId::Double, TypeId::Float});
  const KllAggregate aggregate{.call = call, .k = get_k(site).value_or(KllSketch::kDefaultK)};
  site.coerce(0, call.type == TypeId::Long ? LongType : DoubleType);
  return call.type == TypeId::Long ? make_object_aggregate<std::int64_t>(site, BinaryType, aggregate)
                                   : make_object_aggregate<double>(site, BinaryType, aggregate);
}

AggregateFunction bind_merge_aggregate(CallSite& site, const KllCall& call) {
  site.require_type(0, TypeId::Binary);
  return make_object_aggregate<Bytes>(site, BinaryType, KllAggregate{.call = call, .k = get_k(site)});
}

ExprPtr bind_count(CallSite& site, const KllCall& call) {
  site.coerce(0, BinaryType);
  return make_sketch_expr(site, LongType, [call](Vectors args, std::size_t row, VectorBuilder& out) {
    out.append(call.read_sketch(args[0].get_string(row)).count());
  });
}

ExprPtr bind_description(CallSite& site, const KllCall& call) {
  site.coerce(0, BinaryType);
  return make_sketch_expr(site, StringType, [call](Vectors args, std::size_t row, VectorBuilder& out) {
    out.append_string(call.read_sketch(args[0].get_string(row)).describe(call.type));
  });
}

ExprPtr bind_merge(CallSite& site, const KllCall& call) {
  site.coerce_all(BinaryType);
  return make_sketch_expr(site, BinaryType, [call](Vectors args, std::size_t row, VectorBuilder& out) {
    KllSketch sketch = call.read_sketch(args[0].get_string(row));
    sketch.merge(call.read_sketch(args[1].get_string(row)));
    append_sketch(out, sketch, call.type);
  });
}

/// Returns the value at `row` as an ordered integer. A NULL element counts as 0.
std::int64_t get_ordered_value(const Vector& values, std::size_t row) {
  if (values.is_null(row)) return 0;
  return visit_number(values.type, [&]<class T>(T) { return to_ordered_integer(values.at<T>(row)); });
}

void append_quantile(const RankedItems& items, std::int64_t ordered_fraction, const KllCall& call, VectorBuilder& out) {
  // Below this count, a product is rounded to seven decimal places, so that 0.1 * 30 is the rank 3.
  constexpr double kRoundingFactor = 1e7;
  const auto fraction = from_ordered_integer<double>(ordered_fraction);
  if (std::isnan(fraction) || fraction < 0 || fraction > 1) {
    throw_error("KLL_SKETCH_INVALID_QUANTILE_RANGE", "The parameter `rank` of `{}` must be from 0 to 1, but is {}.",
                call.function, fraction);
  }
  const auto count = static_cast<double>(items.back().rank);
  double rank = fraction * count;
  if (count <= kRoundingFactor) rank = std::round(rank * kRoundingFactor) / kRoundingFactor;
  const auto precedes = [rank](const KllSketch::RankedItem& item) { return static_cast<double>(item.rank) < rank; };
  const std::int64_t item = std::partition_point(items.begin(), items.end() - 1, precedes)->item;
  visit_number(out.type(), [&]<class T>(T) { out.append(from_ordered_integer<T>(item)); });
}

void append_rank(const RankedItems& items, std::int64_t item, const KllCall&, VectorBuilder& out) {
  const auto next = std::ranges::upper_bound(items, item, {}, &KllSketch::RankedItem::item);
  const std::int64_t rank = next == items.begin() ? 0 : std::prev(next)->rank;
  out.append(static_cast<double>(rank) / static_cast<double>(items.back().rank));
}

/// Binds a function of a sketch and a constant `input_type` or array of it.
ExprPtr bind_lookup(CallSite& site, const KllCall& call, TypeId input_type, TypeId result_type,
                    decltype(&append_rank) append_result) {
  site.coerce(0, BinaryType);
  const bool is_array = site.type(1) == TypeId::Array;
  if (!is_constant(site.args[1])) site.throw_invalid_arguments("NON_FOLDABLE_INPUT", "argument 2 must be a constant");
  site.coerce(1, is_array ? DataType::array(input_type) : input_type);
  const auto body = [=](Vectors args, std::size_t row, VectorBuilder& out) {
    const KllSketch sketch = call.read_sketch(args[0].get_string(row));
    if (sketch.count() == 0) throw_error(kInvalidSketch, "The input of `{}` is an empty sketch.", call.function);
    const RankedItems items = sketch.rank_items();
    if (!is_array) return append_result(items, get_ordered_value(args[1], row), call, out);
    const IndexRange range = args[1].at<IndexRange>(row);
    for (RowIndex i = range.offset; i < range.end(); ++i)
      append_result(items, get_ordered_value(args[1].child(0), i), call, out.child(0));
    out.finish_nested_value();
  };
  return make_sketch_expr(site, is_array ? DataType::array(result_type, false) : result_type, body);
}

ExprPtr bind_quantile(CallSite& site, const KllCall& call) {
  return bind_lookup(site, call, TypeId::Double, call.type, append_quantile);
}

ExprPtr bind_rank(CallSite& site, const KllCall& call) {
  return bind_lookup(site, call, call.type, TypeId::Double, append_rank);
}

}  // namespace

void register_kll_functions(FunctionRegistry& registry) {
  for (const TypeId type : {TypeId::Long, TypeId::Float, TypeId::Double}) {
    const std::string suffix = DataType(type).simpleString();
    const auto make_binder = [type](auto bind) {
      return [=](CallSite& site) { return bind(site, {.function = site.name, .type = type}); };
    };
    registry.add_aggregate("kll_sketch_agg_" + suffix, {1, 2}, make_binder(bind_kll_aggregate));
    registry.add_aggregate("kll_merge_agg_" + suffix, {1, 2}, make_binder(bind_merge_aggregate));
    registry.add("kll_sketch_get_n_" + suffix, 1, make_binder(bind_count));
    registry.add("kll_sketch_to_string_" + suffix, 1, make_binder(bind_description));
    registry.add("kll_sketch_merge_" + suffix, 2, make_binder(bind_merge));
    registry.add("kll_sketch_get_quantile_" + suffix, 2, make_binder(bind_quantile));
    registry.add("kll_sketch_get_rank_" + suffix, 2, make_binder(bind_rank));
  }
}

}  // namespace tenon
