#include "casts/coercion.hpp"
#include "common/strings.hpp"
#include "functions/register_functions.hpp"
#include "functions/scalar/collections.hpp"
#include "functions/scalar/sort_keys.hpp"
#include "vector/compare.hpp"
#include "vector/hash.hpp"
#include "vector/text/format.hpp"

namespace tenon {
namespace {

/// Binds a call that builds one map for each row. `fill` returns false for a NULL map.
ExprPtr bind_map_constructor(CallSite& site, const DataType& type,
                             std::function<bool(Vectors, std::size_t, MapBuilder&)> fill,
                             bool propagates_nulls = true) {
  if (contains_type(type.child(0), TypeId::Map) || contains_type(type.child(0), TypeId::Variant))
    site.throw_invalid_arguments("INVALID_MAP_KEY_TYPE", "the key of a map cannot contain a map or a variant");
  const auto body = [fill = std::move(fill), last_wins = site.settings.last_map_key_wins](Vectors args, std::size_t row,
                                                                                          VectorBuilder& out) {
    MapBuilder map(out, last_wins);
    if (fill(args, row, map)) {
      map.close();
    } else {
      out.append_null();
    }
  };
  Kernel kernel = make_builder_kernel(type, body, propagates_nulls);
  // Spark normalizes keys that are numbers, except in map_from_arrays.
  if (is_floating(type.child(0)) && site.name != "map_from_arrays") {
    kernel.eager = [build = std::move(kernel.eager)](Vectors args, std::size_t row_count) {
      const Vector maps = build(args, row_count);
      Vector result =
          Vector::make_nested(maps.type, row_count, maps.values, {normalize_zeros(maps.child(0)), maps.child(1)});
      result.validity = maps.validity;
      return result;
    };
  }
  return site.make_expr(type, std::move(kernel), site.name == "map_from_entries");
}

ExprPtr bind_map(CallSite& site) {
  if (site.args.size() % 2 != 0)
    throw_error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`map` takes pairs of a key and a value.");
  std::array<std::vector<std::size_t>, 2> indices;
  bool has_null_value = false;
  for (std::size_t i = 0; i < site.args.size(); ++i) {
    indices[i % 2].push_back(i);
    has_null_value |= i % 2 == 1 && site.args[i]->nullable;
  }
  const auto fill = [](Vectors args, std::size_t row, MapBuilder& map) {
    for (std::size_t i = 0; i < args.size(); i += 2) map.add(args[i], row, args[i + 1], row);
    return true;
  };
  const auto get_type = [&](std::size_t i) {
    return site.args.empty() ? get_empty_collection_type(site.settings) : site.unify(indices[i]);
  };
  return bind_map_constructor(site, DataType::map(get_type(0), get_type(1), has_null_value), fill, false);
}

ExprPtr bind_from_arrays(CallSite& site) {
  const DataType key = site.require_type(0, TypeId::Array).child(0);
  const StructField value = site.require_type(1, TypeId::Array).fields()[0];
  return bind_map_constructor(
      site, DataType::map(key, value.dataType, value.nullable), [](Vectors args, std::size_t row, MapBuilder& map) {
        const auto keys = args[0].at<IndexRange>(row);
        const auto values = args[1].at<IndexRange>(row);
        if (keys.size != values.size)
          throw_error("INVALID_PARAMETER_VALUE.LENGTH",
                      "The arrays of `map_from_arrays` must have the same length, but there are {} keys and {} values.",
                      keys.size, values.size);
        for (RowIndex i = 0; i < keys.size; ++i)
          map.add(args[0].child(0), keys.offset + i, args[1].child(0), values.offset + i);
        return true;
      });
}

ExprPtr bind_from_entries(CallSite& site) {
  const DataType entry = site.require_type(0, TypeId::Array).child(0);
  if (entry != TypeId::Struct || entry.fields().size() != 2) site.throw_type_mismatch(0, "ARRAY of pair STRUCT");
  return bind_map_constructor(site, DataType::map(entry.child(0), entry.child(1), entry.fields()[1].nullable),
                              [](Vectors args, std::size_t row, MapBuilder& map) {
                                const Vector& entries = args[0].child(0);
                                const auto span = args[0].at<IndexRange>(row);
                                for (RowIndex i = span.offset; i < span.end(); ++i) {
                                  if (entries.is_null(i)) return false;
                                  map.add(entries.child(0), i, entries.child(1), i);
                                }
                                return true;
                              });
}

ExprPtr bind_map_concat(CallSite& site) {
  for (std::size_t i = 0; i < site.args.size(); ++i) site.require_type(i, TypeId::Map);
  const DataType type = site.args.empty() ? DataType::map(StringType, StringType, false) : site.unify();
  return bind_map_constructor(site, type, [](Vectors args, std::size_t row, MapBuilder& map) {
    for (const Vector& arg : args) {
      const auto span = arg.at<IndexRange>(row);
      for (RowIndex i = span.offset; i < span.end(); ++i) map.add(arg.child(0), i, arg.child(1), i);
    }
    return true;
  });
}

/// Binds an array that shares the map's list entries: its keys (`child_index` 0), its values (1), or structs of both
/// (nullopt).
ExprPtr bind_map_children(CallSite& site, std::optional<std::size_t> child_index) {
  const DataType map = site.require_type(0, TypeId::Map);
  const DataType type =
      child_index ? DataType::array(map.child(*child_index)) : DataType::array(DataType::structOf(map.fields()), false);
  const auto evaluate_batch = [=](Vectors args, std::size_t row_count) {
    const Vector maps = flatten(args[0]);
    const Vector elements = child_index ? maps.child(*child_index)
                                        : Vector::make_nested(type.child(0), maps.child(0).size, {}, *maps.children);
    Vector result = Vector::make_nested(type, row_count, maps.values, {elements});
    result.validity = maps.validity;
    return result;
  };
  return site.make_expr(type, {.eager = evaluate_batch, .fallible = false});
}

}  // namespace

void MapBuilder::add(const Vector& keys, std::size_t key_row, const Vector& values, std::size_t value_row) {
  if (keys.is_null(key_row)) throw_error("NULL_MAP_KEY", "Cannot use NULL as a map key.");
  std::vector<std::size_t>& bucket = entry_indices_by_hash_[hash_value(keys, key_row)];
  for (const std::size_t index : bucket) {
    auto& [key, value] = entries_[index];
    if (compare_values(*key.vector, key.row, keys, key_row) != 0) continue;
    if (!last_wins_) {
      throw_error("DUPLICATED_MAP_KEY",
                  "Duplicate map key {}. Set spark.sql.mapKeyDedupPolicy to LAST_WIN to keep the last value.",
                  truncate_for_message(format_value(keys, key_row)));
    }
    value = {&values, value_row};
    return;
  }
  bucket.push_back(entries_.size());
  entries_.push_back({{&keys, key_row}, {&values, value_row}});
}

void MapBuilder::close() {
  for (const auto& [key, value] : entries_) {
    out_.child(0).append_from(*key.vector, key.row);
    out_.child(1).append_from(*value.vector, value.row);
  }
  out_.finish_nested_value();
}

ExprPtr bind_map_lookup(CallSite& site) {
  const DataType map = site.type(0);
  const DataType key = is_numeric(map.child(0)) && is_numeric(site.type(1))
                           ? *find_wider_type(map.child(0), site.type(1), site.settings)
                           : map.child(0);
  site.coerce(0, DataType::map(key, map.child(1), map.fields()[1].nullable));
  site.coerce(1, key);
  return site.make_row_builder_expr(map.child(1), [](Vectors args, std::size_t row, VectorBuilder& out) {
    const auto found = find_element(args[0].child(0), args[0].at<IndexRange>(row), args[1], row);
    if (found) {
      out.append_from(args[0].child(1), *found);
    } else {
      out.append_null();
    }
  });
}

void register_map_functions(FunctionRegistry& registry) {
  registry.add("map", {0, Arity::kUnbounded}, bind_map);
  registry.add("map_from_arrays", 2, bind_from_arrays);
  registry.add("map_from_entries", 1, bind_from_entries);
  registry.add("map_concat", {0, Arity::kUnbounded}, bind_map_concat);
  registry.add("map_keys", 1, [](CallSite& site) { return bind_map_children(site, 0); });
  registry.add("map_values", 1, [](CallSite& site) { return bind_map_children(site, 1); });
  registry.add("map_entries", 1, [](CallSite& site) { return bind_map_children(site, std::nullopt); });
  registry.add("map_contains_key", 2, [](CallSite& site) {
    return site.call("array_contains", {site.call("map_keys", {site.args[0]}), site.args[1]});
  });
}

}  // namespace tenon
