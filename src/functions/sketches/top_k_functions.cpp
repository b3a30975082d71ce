#include <fmt/format.h>

#include <optional>
#include <utility>

#include "casts/cast.hpp"
#include "common/strings.hpp"
#include "functions/aggregate/object_accumulator.hpp"
#include "functions/evaluate.hpp"
#include "functions/sketches/frequent_items.hpp"
#include "functions/sketches/register_sketches.hpp"
#include "functions/sketches/sketch_arguments.hpp"
#include "vector/binary_serializer.hpp"

// approx_top_k, and the functions that store, combine and read its sketch.
namespace tenon {
namespace {

constexpr std::string_view kItemFunction = "(sketch_item)";
constexpr std::string_view kInvalidTopKSketch = "APPROX_TOP_K_INVALID_INPUT_SKETCH_BUFFER";
constexpr std::string_view kTypeCheckFailure = "TYPE_CHECK_FAILURE_WITH_HINT";
constexpr std::int32_t kDefaultK = 5;
constexpr std::int32_t kDefaultTrackedCount = 10'000;

/// The fields of the struct that stores a sketch. That of the item type is always NULL, and only has the type.
enum StoredField : std::uint8_t { kSketchField, kTrackedCountField, kItemTypeField, kItemDdlField, kStoredFieldCount };

DataType get_stored_type(const DataType& item_type) {
  return DataType::structOf({{"sketch", BinaryType, false},
                             {"maxItemsTracked", IntegerType, false},
                             {"itemDataType", item_type, true},
                             {"itemDataTypeDDL", StringType, false}});
}

DataType get_result_type(const DataType& item_type) {
  return DataType::array(DataType::structOf({{"item", item_type, true}, {"count", LongType, false}}), false);
}

std::string format_item_ddl(const DataType& type) {
  return type == TypeId::String ? "item string not null" : fmt::format("item {} NOT NULL", type.sql());
}

ItemCodec parse_item_ddl(std::string_view ddl) {
  const DataType row = DataType::parse(ddl);
  if (row != TypeId::Struct || row.fields().empty() || !ItemCodec::supports_type(row.fields()[0].dataType))
    throw_error(kInvalidTopKSketch, "'{}' does not declare the item type of a sketch.", truncate_for_message(ddl));
  return ItemCodec(row.fields()[0].dataType);
}

void append_stored_sketch(VectorBuilder& out, const FrequentItems& sketch, std::int32_t tracked_count,
                          const ItemCodec& codec) {
  append_sketch(out.child(kSketchField), sketch, codec);
  out.child(kTrackedCountField).append(tracked_count);
  out.child(kItemTypeField).append_null();
  out.child(kItemDdlField).append_string(format_item_ddl(codec.type()));
  out.finish_nested_value();
}

void append_top_items(VectorBuilder& out, const FrequentItems& sketch, std::int32_t k, const ItemCodec& codec) {
  VectorBuilder& entries = out.child(0);
  for (const auto& [item, count] : sketch.find_top_items(k)) {
    if (item) {
      codec.append_value(item->view(), entries.child(0));
    } else {
      entries.child(0).append_null();
    }
    entries.child(1).append(count);
    entries.finish_nested_value();
  }
  out.finish_nested_value();
}

struct TopKBuildAggregate {
  struct State {
    std::size_t get_byte_count() const { return sketch.get_byte_count(); }

    FrequentItems sketch;
    bool is_merged = false;
  };

  State create_state() const { return {.sketch = FrequentItems(tracked_count)}; }
  void update(State& state, const StringView& item) const { state.sketch.insert(item, codec.hash_item(item.view())); }
  static void update_null(State& state) { state.sketch.insert_null(); }
  void write_state(const State& state, std::string& bytes) const { state.sketch.serialize(bytes, codec); }
  void merge(State& state, std::string_view bytes) const {
    state.sketch.merge(FrequentItems::deserialize({bytes, kInvalidTopKSketch, "approx_top_k"}, codec));
    state.is_merged = true;
  }
  void append_result(State& state, VectorBuilder& out) const {
    if (!state.is_merged) {
      // Spark merges even a single partial state, which changes the order of items with equal counts.
      std::string bytes;
      write_state(std::exchange(state, create_state()), bytes);
      merge(state, bytes);
    }
    if (k) return append_top_items(out, state.sketch, *k, codec);
    append_stored_sketch(out, state.sketch, tracked_count, codec);
  }

  ItemCodec codec;
  std::int32_t tracked_count;
  /// Without it, the result is the stored sketch.
  std::optional<std::int32_t> k;
};

struct CombineAggregate {
  struct State {
    std::size_t get_byte_count() const { return sketch.get_byte_count(); }

    FrequentItems sketch;
    std::optional<std::int32_t> tracked_count;
    /// The type in the inputs' DDL, which differs from that of their column after an implicit cast.
    std::optional<ItemCodec> codec{};
  };

  State create_state() const {
    return {.sketch = FrequentItems(tracked_count.value_or(FrequentItems::kMaxTrackedItemCount)),
            .tracked_count = tracked_count};
  }
  void update(State& state, std::string_view bytes, std::int32_t input_tracked_count, std::string_view ddl) const {
    if (!state.tracked_count) state.tracked_count = input_tracked_count;
    if (!tracked_count && state.tracked_count != input_tracked_count) {
      throw_error("APPROX_TOP_K_SKETCH_SIZE_NOT_MATCH",
                  "Sketches that track {} and {} items can be combined only with the parameter `maxItemsTracked`.",
                  *state.tracked_count, input_tracked_count);
    }
    const ItemCodec& codec = get_cached(ddl, parse_item_ddl);
    if (!state.codec) state.codec = codec;
    if (state.codec->type() != codec.type()) {
      throw_error("APPROX_TOP_K_SKETCH_TYPE_NOT_MATCH", "Sketches of the types \"{}\" and \"{}\" cannot be combined.",
                  state.codec->type().sql(), codec.type().sql());
    }
    state.sketch.merge(FrequentItems::deserialize({bytes, kInvalidTopKSketch, "approx_top_k_combine"}, codec));
  }
  static void write_state(const State& state, std::string& bytes) {
    if (!state.codec) return;
    std::string sketch;
    state.sketch.serialize(sketch, *state.codec);
    bytes = serialize_to_string(sketch, *state.tracked_count, format_item_ddl(state.codec->type()));
  }
  void merge(State& state, std::string_view bytes) const {
    if (bytes.empty()) return;
    std::string sketch;
    std::int32_t input_tracked_count = 0;
    std::string ddl;
    BinaryDeserializer{bytes}(sketch, input_tracked_count, ddl);
    update(state, sketch, input_tracked_count, ddl);
  }
  void append_result(const State& state, VectorBuilder& out) const {
    append_stored_sketch(out, state.sketch, state.tracked_count.value_or(kDefaultTrackedCount),
                         state.codec.value_or(column_codec));
  }

  ItemCodec column_codec;
  std::optional<std::int32_t> tracked_count;
};

std::int32_t get_positive_parameter(CallSite& site, std::size_t index, std::string_view parameter) {
  site.coerce(index, IntegerType);
  if (!is_constant(site.args[index]))
    site.throw_invalid_arguments(kTypeCheckFailure, fmt::format("`{}` must be a constant", parameter));
  const Vector value = evaluate_constant(site.args[index]);
  if (value.is_null(0))
    throw_error("APPROX_TOP_K_NULL_ARG", "The parameter `{}` of `{}` must not be NULL.", parameter, site.name);
  const auto count = value.at<std::int32_t>(0);
  if (count <= 0) {
    throw_error("APPROX_TOP_K_NON_POSITIVE_ARG", "The parameter `{}` of `{}` must be positive, but is {}.", parameter,
                site.name, count);
  }
  return count;
}

std::int32_t get_tracked_count(CallSite& site) {
  const std::int32_t count = get_positive_parameter(site, site.args.size() - 1, "maxItemsTracked");
  check_size_parameter(site.name, "maxItemsTracked", count, 1, FrequentItems::kMaxTrackedItemCount,
                       "APPROX_TOP_K_MAX_ITEMS_TRACKED_EXCEEDS_LIMIT");
  return count;
}

void check_tracks_k_items(std::int32_t tracked_count, std::int32_t k) {
  if (tracked_count >= k) return;
  throw_error("APPROX_TOP_K_MAX_ITEMS_TRACKED_LESS_THAN_K",
              "`maxItemsTracked` must be at least `k`, which is {}, but is {}.", k, tracked_count);
}

ItemCodec get_codec(const CallSite& site, const DataType& type) {
  if (!ItemCodec::supports_type(type))
    site.throw_invalid_arguments(kTypeCheckFailure, fmt::format("items cannot have the type \"{}\"", type.sql()));
  return ItemCodec(type);
}

/// Checks that the first argument is a stored sketch.
ItemCodec get_stored_codec(CallSite& site) {
  const DataType& type = site.require_type(0, TypeId::Struct);
  if (type.fields().size() != kStoredFieldCount ||
      !has_same_structure(type, get_stored_type(type.child(kItemTypeField))))
    site.throw_invalid_arguments(kTypeCheckFailure, "argument 1 must be a result of `approx_top_k_accumulate`");
  return get_codec(site, type.child(kItemTypeField));
}

AggregateFunction bind_top_k_aggregate(CallSite& site) {
  const ItemCodec codec = get_codec(site, site.type(0));
  const auto k = site.args.size() > 2 ? std::optional(get_positive_parameter(site, 1, "k")) : std::nullopt;
  const std::int32_t tracked_count = get_tracked_count(site);
  check_tracks_k_items(tracked_count, k.value_or(0));
  site.args[0] = site.call(kItemFunction, {site.args[0]});
  return make_object_aggregate<StringView>(site, k ? get_result_type(codec.type()) : get_stored_type(codec.type()),
                                           TopKBuildAggregate{.codec = codec, .tracked_count = tracked_count, .k = k});
}

AggregateFunction bind_combine(CallSite& site) {
  const CombineAggregate aggregate{
      .column_codec = get_stored_codec(site),
      .tracked_count = site.args.size() > 1 ? std::optional(get_tracked_count(site)) : std::nullopt};
  const ExprPtr stored = site.args[0];
  site.args[0] = make_field_access(stored, kSketchField);
  site.args.insert(site.args.begin() + 1,
                   {make_field_access(stored, kTrackedCountField), make_field_access(stored, kItemDdlField)});
  return make_object_aggregate<Bytes, std::int32_t, std::string_view>(
      site, get_stored_type(aggregate.column_codec.type()), aggregate);
}

ExprPtr bind_top_k_estimate(CallSite& site) {
  const DataType item_type = get_stored_codec(site).type();
  const std::int32_t k = get_positive_parameter(site, 1, "k");
  const auto body = [=, settings = site.settings](Vectors args, std::size_t row, VectorBuilder& out) {
    const Vector& stored = args[0];
    const RowIndex index = stored.get_child_range(row).offset;
    const auto has_null = [&](StoredField field) { return stored.child(field).is_null(index); };
    if (has_null(kSketchField) || has_null(kTrackedCountField) || has_null(kItemDdlField))
      throw_error(kInvalidTopKSketch, "The input of `approx_top_k_estimate` has a field that is NULL.");
    check_tracks_k_items(stored.child(kTrackedCountField).at<std::int32_t>(index), k);
    const ItemCodec& codec = get_cached(stored.child(kItemDdlField).get_string(index), parse_item_ddl);
    const FrequentItems sketch = FrequentItems::deserialize(
        {stored.child(kSketchField).get_string(index), kInvalidTopKSketch, "approx_top_k_estimate"}, codec);
    if (codec.type() == item_type) return append_top_items(out, sketch, k, codec);
    VectorBuilder items(get_result_type(codec.type()));
    append_top_items(items, sketch, k, codec);
    out.append_from(cast_vector(items.finish(), out.type(), settings), 0);
  };
  return make_sketch_expr(site, get_result_type(item_type), body);
}

ExprPtr bind_item(CallSite& site) {
  const auto evaluate_batch = [](Vectors args, std::size_t) { return ItemCodec::to_items(args[0]); };
  return site.make_expr(BinaryType, {.eager = evaluate_batch, .fallible = false});
}

}  // namespace

void register_top_k_functions(FunctionRegistry& registry) {
  const ExprPtr k = make_int_literal(kDefaultK);
  const ExprPtr tracked_count = make_int_literal(kDefaultTrackedCount);
  registry.add(kItemFunction, 1, bind_item);
  registry.add_aggregate("approx_top_k", 3, bind_top_k_aggregate).set_default_args({k, tracked_count});
  registry.add_aggregate("approx_top_k_accumulate", 2, bind_top_k_aggregate).set_default_args({tracked_count});
  registry.add_aggregate("approx_top_k_combine", 1, bind_combine).set_label_format("approx_top_k_combine({}, -1)");
  registry.add_aggregate("approx_top_k_combine", 2, bind_combine);
  registry.add("approx_top_k_estimate", 2, bind_top_k_estimate).set_default_args({k});
}

}  // namespace tenon
