#include "functions/collation/collated_collections.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "functions/collation/precedence.hpp"
#include "functions/scalar/sort_keys.hpp"
#include "types/string_types.hpp"
#include "vector/compare.hpp"

namespace tenon {
namespace {

/// The arguments are three arrays: selected keys, the keys of some values, and those values. Each selected key takes
/// the first unused value that has it, so duplicates keep their order. A key that no value has becomes NULL.
void append_restored_values(Vectors args, std::size_t row, VectorBuilder& out) {
  const Vector& keys = args[1].child(0);
  const auto key_range = args[1].at<IndexRange>(row);
  thread_local std::vector<RowIndex> sorted_keys;
  thread_local std::vector<RowIndex> use_counts;
  sorted_keys.resize(key_range.size);
  use_counts.assign(key_range.size + 1, 0);
  std::iota(sorted_keys.begin(), sorted_keys.end(), key_range.offset);
  std::ranges::sort(sorted_keys, [&](RowIndex left, RowIndex right) {
    const int order = compare_values(keys, left, keys, right);
    return order != 0 ? order < 0 : left < right;
  });
  const auto selected = args[0].at<IndexRange>(row);
  for (RowIndex i = selected.offset; i < selected.end(); ++i) {
    const auto compare_key = [&](RowIndex key) { return compare_values(keys, key, args[0].child(0), i); };
    const auto first =
        static_cast<std::size_t>(std::ranges::lower_bound(sorted_keys, 0, {}, compare_key) - sorted_keys.begin());
    const std::size_t index = first + use_counts[first]++;
    if (index < sorted_keys.size() && compare_key(sorted_keys[index]) == 0) {
      out.child(0).append_from(args[2].child(0),
                               args[2].at<IndexRange>(row).offset + sorted_keys[index] - key_range.offset);
    } else {
      out.child(0).append_null();
    }
  }
  out.finish_nested_value();
}

ExprPtr bind_key_restoration(CallSite& site) {
  site.unify({0, 1});
  const DataType type = DataType::array(site.type(2).child(0), site.bind_info.args[0]->type.fields()[0].nullable);
  return site.make_expr(type, make_builder_kernel(type, append_restored_values));
}

/// Returns the elements of the array `values` whose collation keys are in the array `keys`.
ExprPtr restore_values(const CallSite& site, const ExprPtr& keys, const ExprPtr& values) {
  return site.call("(restore_keys)", {keys, make_collation_key(values, site.settings), values});
}

}  // namespace

void register_key_restoration(FunctionRegistry& registry) { registry.add("(restore_keys)", 3, bind_key_restoration); }

ExprPtr bind_over_keys(CallSite& site) {
  Exprs keys;
  for (const ExprPtr& arg : site.args) keys.push_back(make_collation_key(arg, site.settings));
  return site.call(site.name, std::move(keys));
}

ExprPtr bind_element_selection(CallSite& site) {
  ExprPtr keys = bind_over_keys(site);
  if (!has_collation(site.type(0)) && site.name != "array_union") return keys;
  return restore_values(site, keys, site.name == "array_union" ? site.call("concat", site.args) : site.args[0]);
}

ExprPtr bind_extreme_value(CallSite& site) {
  ExprPtr key = bind_over_keys(site);
  if (!contains_type(key->type, TypeId::String)) return key;
  const ExprPtr values = site.name.starts_with("array_") ? site.args[0] : site.call("array", site.args);
  const ExprPtr restored = restore_values(site, site.call("array", {key}), values);
  return with_nullability(site.call("get", {restored, make_int_literal(0)}), key->nullable);
}

ExprPtr bind_key_lookup(CallSite& site) {
  if (site.args.size() != 2 || site.type(0) != TypeId::Map) return nullptr;
  const DataType type = site.type(0);
  const std::string_view collation = find_collation(type.child(0));
  if (collation.empty() && !has_collation(site.type(1))) return nullptr;
  if (contains_type(site.type(1), TypeId::String) && find_collation(site.type(1)) != collation)
    site.throw_invalid_arguments("MAP_FUNCTION_DIFF_TYPES", "the key and the map's keys have different collations");
  // Only the keys are replaced by collation keys.
  site.args[0] = site.cast(site.args[0],
                           DataType::map(type.child(0), remove_collations(type.child(1)), type.fields()[1].nullable));
  const ExprPtr result = bind_over_keys(site);
  return site.name == "map_contains_key" ? result : site.cast(result, type.child(1));
}

ExprPtr deduplicate_collated_keys(const CallSite& site, const ExprPtr& map) {
  if (!has_collation(map->type.child(0))) return map;
  const ExprPtr keys = site.call("map_keys", {map});
  const ExprPtr values = cast_to_collation(site.call("map_values", {map}), "", site.settings);
  const ExprPtr by_key = site.call("map_from_arrays", {make_collation_key(keys, site.settings), values});
  const ExprPtr distinct_keys =
      cast_to_collation(restore_values(site, site.call("map_keys", {by_key}), keys), "", site.settings);
  const ExprPtr result = site.call("map_from_arrays", {distinct_keys, site.call("map_values", {by_key})});
  return with_nullability(site.cast(result, map->type), map->nullable);
}

}  // namespace tenon
