#include "functions/scalar/sort_keys.hpp"

#include <algorithm>

#include "common/strings.hpp"
#include "functions/collation/collator.hpp"
#include "functions/registry.hpp"
#include "types/string_types.hpp"
#include "vector/collection_entries.hpp"
#include "vector/compare.hpp"

namespace tenon {
namespace {

/// Receives a flat vector and its corresponding declared type.
using VectorTransform = absl::FunctionRef<Vector(const Vector&, const DataType&)>;

/// Applies `transform` to `values` and to its nested vectors, innermost first. `declared_type` has the same nesting.
Vector transform_nested_vectors(const Vector& values, const DataType& declared_type, VectorTransform transform) {
  Vector flat = flatten_referenced_entries(values);
  if (is_nested(flat.type)) {
    std::vector<Vector> children;
    std::vector<StructField> fields = flat.type.fields();
    for (std::size_t i = 0; i < fields.size(); ++i) {
      children.push_back(transform_nested_vectors(flat.child(i), declared_type.child(i), transform));
      fields[i].dataType = children.back().type;
    }
    flat.type = flat.type.withFields(std::move(fields));
    flat.children = std::make_shared<const std::vector<Vector>>(std::move(children));
  }
  return transform(flat, declared_type);
}

ExprPtr make_nested_transform(CallSite& site, const DataType& result_type, const DataType& declared_type,
                              Vector (*transform)(const Vector&, const DataType&)) {
  const auto evaluate_batch = [=](Vectors args, std::size_t) {
    return transform_nested_vectors(args[0], declared_type, transform);
  };
  return site.make_expr(result_type,
                        {.eager = evaluate_batch, .bind_key = declared_type.simpleString(), .fallible = false});
}

Vector compute_collation_keys(const Vector& values, const DataType& type) {
  return type.collation().empty() ? values : Collator::get(type.collation()).compute_keys(values);
}

ExprPtr bind_collation_key(CallSite& site) {
  const DataType type = site.type(0);
  if (type != TypeId::String) return make_nested_transform(site, remove_collations(type), type, compute_collation_keys);
  const auto evaluate_batch = [collator = &Collator::get(type.collation())](Vectors args, std::size_t) {
    return collator->compute_keys(flatten(args[0]));
  };
  return site.make_expr(StringType, {.eager = evaluate_batch, .bind_key = type.simpleString(), .fallible = false});
}

Vector sort_map_entries(const Vector& maps, const DataType& type) {
  if (type != TypeId::Map) return maps;
  const CollectionEntries entries = get_collection_entries(maps);
  const Vector& keys = maps.child(0);
  for (const IndexRange span : entries.ranges) {
    std::sort(entries.child_indices.begin() + span.offset, entries.child_indices.begin() + span.end(),
              [&](RowIndex left, RowIndex right) { return compare_values(keys, left, keys, right) < 0; });
  }
  Vector sorted = Vector::make_nested(maps.type, maps.size, entries.ranges.buffer(),
                                      {take(keys, entries.child_indices), take(maps.child(1), entries.child_indices)});
  sorted.validity = maps.validity;
  return sorted;
}

Vector pad_chars(const Vector& values, const DataType& declared_type) {
  if (values.type != TypeId::String || declared_type.stringConstraint() != StringConstraint::Char) return values;
  const auto length = static_cast<std::size_t>(declared_type.length());
  return map_rows<std::string_view>(values.type, {&values, 1}, values.size, [=](std::string_view text) {
    return std::string(text).append(length - std::min(length, count_characters(text)), ' ');
  });
}

/// The bound of a RANGE frame over DECIMAL(38) keys. It is only compared with keys, so it may exceed the precision.
ExprPtr bind_unbounded_sum(CallSite& site) {
  const DataType type = site.unify();
  if (get_physical_type(type) != PhysicalType::Int128) site.throw_type_mismatch(0, "DECIMAL(38)");
  const auto add = [](int128 key, int128 offset) {
    constexpr auto kMax = static_cast<int128>(~uint128{0} >> 1);
    int128 sum = 0;
    if (!__builtin_add_overflow(key, offset, &sum)) return sum;
    return offset > 0 ? kMax : -kMax;
  };
  return site.make_expr(type, make_row_kernel<int128, int128>(type, add, false));
}

/// Whether each CHAR in `declared_type` corresponds to a string in `type`.
bool matches_declared_type(const DataType& type, const DataType& declared_type) {
  return has_same_structure(remove_collations(type), remove_collations(declared_type));
}

}  // namespace

ExprPtr make_collation_key(const ExprPtr& value, const Settings& settings) {
  return has_collation(value->type) ? bind_call("(collation_key)", {value}, settings) : value;
}

ExprPtr make_sorted_maps(const ExprPtr& value, const Settings& settings) {
  return contains_type(value->type, TypeId::Map) ? bind_call("(sort_maps)", {value}, settings) : value;
}

ExprPtr make_padded_chars(const ExprPtr& value, const DataType& declared_type, const Settings& settings) {
  if (!has_char_type(declared_type) || !matches_declared_type(value->type, declared_type)) return value;
  // Field names are irrelevant here, and would need quoting.
  const auto describe_type = [](this const auto& self, const DataType& type) -> std::string {
    if (!is_nested(type)) return type.simpleString();
    std::vector<std::string> field_descriptions;
    for (const StructField& field : type.fields()) field_descriptions.push_back("f:" + self(field.dataType));
    return "struct<" + join_strings(field_descriptions, ",") + ">";
  };
  return bind_call("(pad_chars)", {value, make_string_literal(describe_type(declared_type))}, settings);
}

Vector normalize_zeros(const Vector& values) {
  if (!any_nested_type(values.type, is_floating)) return values;
  return transform_nested_vectors(values, values.type, [](const Vector& nested_values, const DataType& type) {
    if (!is_floating(type)) return nested_values;
    return visit_floating(
        type, [&]<class T>(T zero) { return map_all<T>(type, nested_values, [=](T value) { return value + zero; }); });
  });
}

void add_key_functions(FunctionRegistry& registry) {
  registry.add("(collation_key)", 1, bind_collation_key);
  registry.add("(add_unbounded)", 2, bind_unbounded_sum);
  registry.add("(sort_maps)", 1, [](CallSite& site) {
    const DataType type = site.type(0);
    return make_nested_transform(site, type, type, sort_map_entries);
  });
  registry.add("(pad_chars)", 2, [](CallSite& site) {
    const DataType type = site.type(0);
    const Vector declared_type = site.get_constant(1, StringType);
    site.args.pop_back();
    return make_nested_transform(site, type, DataType::fromDDL(declared_type.get_string(0)), pad_chars);
  });
}

}  // namespace tenon
