#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "common/strings.hpp"
#include "functions/aggregate/object_accumulator.hpp"
#include "functions/sketches/register_sketches.hpp"
#include "functions/sketches/sketch_arguments.hpp"
#include "functions/sketches/sketch_hashes.hpp"
#include "functions/sketches/theta_sketch.hpp"

// The functions of theta and tuple sketches.
namespace tenon {
namespace {

constexpr std::int32_t kMinLogEntryCount = 4;
constexpr std::int32_t kMaxLogEntryCount = 26;
constexpr std::int32_t kDefaultLogEntryCount = 12;

/// The constant parameters of a call.
struct ThetaOptions {
  ThetaSketch read_sketch(std::string_view bytes) const {
    return ThetaSketch::deserialize(bytes, operation.type, function);
  }

  std::string function;
  SummaryOperation operation{};
  int log_entry_count = kDefaultLogEntryCount;
};

/// Unites keys, keys with values, or sketches.
struct UnionAggregate {
  ThetaUnion create_state() const { return {options.log_entry_count, options.operation}; }
  static void update(ThetaUnion& state, std::uint64_t hash) {
    if (state.accepts(hash)) state.insert({.hash = hash, .summary = {}});
  }
  void update(ThetaUnion& state, std::uint64_t hash, double value) const {
    if (state.accepts(hash))
      state.insert({.hash = hash, .summary = options.operation.apply(options.operation.get_identity(), value)});
  }
  void update(ThetaUnion& state, Bytes bytes) const { merge(state, bytes); }
  void write_state(const ThetaUnion& state, std::string& bytes) const {
    state.get_result().serialize(bytes, options.operation.type);
  }
  void merge(ThetaUnion& state, std::string_view bytes) const { state.merge(options.read_sketch(bytes)); }
  void append_result(const ThetaUnion& state, VectorBuilder& out) const {
    append_sketch(out, state.get_result(), options.operation.type);
  }

  ThetaOptions options;
};

struct IntersectionAggregate {
  struct State {
    std::size_t get_byte_count() const { return sketch.entries.size() * sizeof(ThetaEntry); }

    ThetaSketch sketch;
    bool has_input = false;
  };

  static State create_state() { return {}; }
  void update(State& state, std::string_view bytes) const {
    ThetaSketch other = options.read_sketch(bytes);
    // Subtracting nothing sorts the first input.
    state.sketch = state.has_input ? intersect_sketches(std::move(state.sketch), std::move(other), options.operation)
                                   : subtract_sketch(std::move(other), {});
    state.has_input = true;
  }
  void write_state(const State& state, std::string& bytes) const {
    if (state.has_input) state.sketch.serialize(bytes, options.operation.type);
  }
  void merge(State& state, std::string_view bytes) const {
    if (!bytes.empty()) update(state, bytes);
  }
  void append_result(const State& state, VectorBuilder& out) const {
    append_sketch(out, state.sketch, options.operation.type);
  }

  ThetaOptions options;
};

void check_log_entry_count(std::string_view function, std::int32_t log_entry_count) {
  check_size_parameter(function, "lgNomEntries", log_entry_count, kMinLogEntryCount, kMaxLogEntryCount,
                       "SKETCH_INVALID_LG_NOM_ENTRIES");
}

SummaryMode parse_mode(std::string_view function, std::string_view text) {
  constexpr std::string_view kNames[] = {"sum", "min", "max", "alwaysone"};
  const auto* name = std::ranges::find(kNames, to_ascii_lower(text));
  if (name == std::end(kNames)) {
    throw_error("TUPLE_INVALID_SKETCH_MODE", "The parameter `mode` of `{}` must be one of {}, but is '{}'.", function,
                fmt::join(kNames, ", "), truncate_for_message(text));
  }
  return static_cast<SummaryMode>(name - std::begin(kNames));
}

/// Reads the arguments from `index` on: `lgNomEntries`, if the function has it, and then a tuple sketch's `mode`.
ThetaOptions get_options(CallSite& site, SummaryType type, std::size_t index) {
  ThetaOptions options{.function = site.name, .operation = {.type = type}};
  if (index == site.args.size()) return options;
  if (type == SummaryType::None) {
    options.log_entry_count = get_size_parameter(site, index, "THETA_LG_NOM_ENTRIES_MUST_BE_CONSTANT");
    check_log_entry_count(site.name, options.log_entry_count);
    return options;
  }
  if (index + 1 < site.args.size()) {
    options.log_entry_count = site.get_constant(index, IntegerType).at<std::int32_t>(0);
    run_as_type_check(site, [&] { check_log_entry_count(site.name, options.log_entry_count); });
  }
  const Vector mode = site.get_constant(site.args.size() - 1, StringType);
  run_as_type_check(site, [&] { options.operation.mode = parse_mode(site.name, mode.get_string(0)); });
  return options;
}

/// For scalar functions, which take `sketch_count` sketches and no implicit casts.
ThetaOptions get_scalar_options(CallSite& site, SummaryType type, std::size_t sketch_count) {
  for (std::size_t i = 0; i < site.args.size(); ++i) {
    const TypeId parameter_type = i + 1 < site.args.size() ? TypeId::Integer : TypeId::String;
    site.require_type(i, i < sketch_count ? TypeId::Binary : parameter_type);
  }
  return get_options(site, type, sketch_count);
}

/// Only the key of a tuple sketch takes implicit casts.
void coerce_key(CallSite& site, SummaryType type) {
  const DataType key_type = site.type(0);
  if (key_type == TypeId::Array) {
    if (key_type.child(0) == TypeId::Integer || key_type.child(0) == TypeId::Long) return;
    if (type == SummaryType::None) site.throw_type_mismatch(0, "ARRAY<INT>\" or \"ARRAY<BIGINT>");
    return site.coerce(0, DataType::array(IntegerType));
  }
  const bool is_hashable =
      is_string_or_binary(key_type) || is_floating(key_type) || key_type == TypeId::Integer || key_type == TypeId::Long;
  if (!is_hashable && type != SummaryType::None) site.coerce(0, is_numeric(key_type) ? DoubleType : StringType);
  require_any_type(site, 0,
                   {TypeId::Long, TypeId::Integer, TypeId::Double, TypeId::Float, TypeId::String, TypeId::Binary});
}

AggregateFunction bind_build_aggregate(CallSite& site, SummaryType type) {
  coerce_key(site, type);
  const bool is_theta = type == SummaryType::None;
  if (type == SummaryType::Integer) site.coerce(1, IntegerType);
  if (!is_theta) site.coerce(1, DoubleType);
  const UnionAggregate aggregate{get_options(site, type, is_theta ? 1 : 2)};
  replace_key_with_theta_hash(site);
  return is_theta ? make_object_aggregate<std::uint64_t>(site, BinaryType, aggregate)
                  : make_object_aggregate<std::uint64_t, double>(site, BinaryType, aggregate);
}

template <class Aggregate>
AggregateBinder make_set_aggregate_binder(SummaryType type) {
  return [type](CallSite& site) {
    if (type != SummaryType::None) site.coerce(0, BinaryType);
    site.require_type(0, TypeId::Binary);
    return make_object_aggregate<Bytes>(site, BinaryType, Aggregate{get_options(site, type, 1)});
  };
}

using SetOperation = ThetaSketch (*)(ThetaSketch&& left, ThetaSketch&& right, const ThetaOptions& options);

ThetaSketch unite(ThetaSketch&& left, ThetaSketch&& right, const ThetaOptions& options) {
  ThetaUnion result(options.log_entry_count, options.operation);
  result.merge(left);
  result.merge(right);
  return result.get_result();
}

ThetaSketch intersect(ThetaSketch&& left, ThetaSketch&& right, const ThetaOptions& options) {
  return intersect_sketches(std::move(left), std::move(right), options.operation);
}

ThetaSketch subtract(ThetaSketch&& left, ThetaSketch&& right, const ThetaOptions&) {
  return subtract_sketch(std::move(left), std::move(right));
}

/// If the right operand is a theta sketch, its entries get the identity as their summary.
Binder make_set_binder(SetOperation operation, SummaryType type, SummaryType right_type) {
  return [=](CallSite& site) {
    const ThetaOptions options = get_scalar_options(site, type, 2);
    return make_sketch_expr(site, BinaryType, [=](Vectors args, std::size_t row, VectorBuilder& out) {
      ThetaSketch left = options.read_sketch(args[0].get_string(row));
      ThetaSketch right = ThetaSketch::deserialize(args[1].get_string(row), right_type, options.function);
      if (right_type != type) {
        for (ThetaEntry& entry : right.entries) entry.summary = options.operation.get_identity();
      }
      append_sketch(out, operation(std::move(left), std::move(right), options), type);
    });
  };
}

/// Unlike the other functions, it takes a size that varies by row.
ExprPtr bind_theta_union(CallSite& site) {
  site.require_type(0, TypeId::Binary);
  site.require_type(1, TypeId::Binary);
  site.require_type(2, TypeId::Integer);
  return make_sketch_expr(site, BinaryType, [name = site.name](Vectors args, std::size_t row, VectorBuilder& out) {
    const ThetaOptions options{.function = name, .log_entry_count = args[2].at<std::int32_t>(row)};
    check_log_entry_count(name, options.log_entry_count);
    append_sketch(
        out, unite(options.read_sketch(args[0].get_string(row)), options.read_sketch(args[1].get_string(row)), options),
        SummaryType::None);
  });
}

using Measure = void (*)(const ThetaSketch& sketch, SummaryMode mode, VectorBuilder& out);

Binder make_measure_binder(Measure measure, SummaryType type, TypeId result_type) {
  return [=](CallSite& site) {
    const ThetaOptions options = get_scalar_options(site, type, 1);
    return make_sketch_expr(site, result_type, [=](Vectors args, std::size_t row, VectorBuilder& out) {
      measure(options.read_sketch(args[0].get_string(row)), options.operation.mode, out);
    });
  };
}

void append_estimate(const ThetaSketch& sketch, SummaryMode, VectorBuilder& out) {
  if (out.type() == TypeId::Long) return out.append(round_estimate(sketch.estimate()));
  out.append(sketch.estimate());
}

void append_sampling_rate(const ThetaSketch& sketch, SummaryMode, VectorBuilder& out) {
  out.append(sketch.get_sampling_rate());
}

/// The mode AlwaysOne counts the entries.
template <class T>
void append_total_summary(const ThetaSketch& sketch, SummaryMode mode, VectorBuilder& out) {
  std::optional<T> total;
  for (const ThetaEntry& entry : sketch.entries) {
    const T value = mode == SummaryMode::AlwaysOne ? 1 : static_cast<T>(entry.summary.value);
    switch (mode) {
      case SummaryMode::Min: total = std::min(total.value_or(value), value); break;
      case SummaryMode::Max: total = std::max(total.value_or(value), value); break;
      default: total = total.value_or(0) + value;
    }
  }
  out.append(total.value_or(0));
}

void register_tuple_functions(FunctionRegistry& registry, SummaryType type) {
  const bool is_double = type == SummaryType::Double;
  const auto get_name = [&](std::string_view stem) {
    return fmt::format("tuple_{}_{}", stem, is_double ? "double" : "integer");
  };
  const Exprs mode{make_string_literal("sum")};
  const Exprs size_and_mode{make_int_literal(kDefaultLogEntryCount), mode[0]};
  registry.add_aggregate(get_name("sketch_agg"), 4, [type](CallSite& site) { return bind_build_aggregate(site, type); })
      .set_default_args(size_and_mode);
  registry.add_aggregate(get_name("union_agg"), 3, make_set_aggregate_binder<UnionAggregate>(type))
      .set_default_args(size_and_mode);
  registry.add_aggregate(get_name("intersection_agg"), 2, make_set_aggregate_binder<IntersectionAggregate>(type))
      .set_default_args(mode);
  for (const SummaryType right_type : {type, SummaryType::None}) {
    const std::string suffix = right_type == type ? "" : "_theta";
    registry.add(get_name("union" + suffix), 4, make_set_binder(unite, type, right_type))
        .set_default_args(size_and_mode);
    registry.add(get_name("intersection" + suffix), 3, make_set_binder(intersect, type, right_type))
        .set_default_args(mode);
    registry.add(get_name("difference" + suffix), 2, make_set_binder(subtract, type, right_type));
  }
  registry.add(get_name("sketch_estimate"), 1, make_measure_binder(append_estimate, type, TypeId::Double));
  registry.add(get_name("sketch_theta"), 1, make_measure_binder(append_sampling_rate, type, TypeId::Double));
  registry
      .add(get_name("sketch_summary"), 2,
           is_double ? make_measure_binder(append_total_summary<double>, type, TypeId::Double)
                     : make_measure_binder(append_total_summary<std::int64_t>, type, TypeId::Long))
      .set_default_args(mode);
}

}  // namespace

void register_theta_functions(FunctionRegistry& registry) {
  constexpr SummaryType kNone = SummaryType::None;
  const Exprs size{make_int_literal(kDefaultLogEntryCount)};
  registry.add_aggregate("theta_sketch_agg", 2, [](CallSite& site) { return bind_build_aggregate(site, kNone); })
      .set_default_args(size);
  registry.add_aggregate("theta_union_agg", 2, make_set_aggregate_binder<UnionAggregate>(kNone)).set_default_args(size);
  registry.add_aggregate("theta_intersection_agg", 1, make_set_aggregate_binder<IntersectionAggregate>(kNone));
  registry.add("theta_union", 3, bind_theta_union).set_default_args(size);
  registry.add("theta_intersection", 2, make_set_binder(intersect, kNone, kNone));
  registry.add("theta_difference", 2, make_set_binder(subtract, kNone, kNone));
  registry.add("theta_sketch_estimate", 1, make_measure_binder(append_estimate, kNone, TypeId::Long));
  register_tuple_functions(registry, SummaryType::Double);
  register_tuple_functions(registry, SummaryType::Integer);
}

}  // namespace tenon
