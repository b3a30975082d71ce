#include <fmt/format.h>

#include "casts/coercion.hpp"
#include "functions/register_functions.hpp"
#include "functions/scalar/collections.hpp"
#include "functions/scalar/element_set.hpp"
#include "runtime/query_context.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"

// Array constructors, element access and search.
namespace tenon {
namespace {

ExprPtr bind_array(CallSite& site) {
  const DataType type = DataType::array(site.args.empty() ? get_empty_collection_type(site.settings) : site.unify(),
                                        any_nullable(site.args));
  const auto evaluate_batch = [type](Vectors args, std::size_t row_count) {
    check_row_count(row_count * args.size());
    const auto size = static_cast<RowIndex>(args.size());
    const TypedBuffer<IndexRange> ranges(row_count);
    const SelectionVector sources(row_count * size);
    for (RowIndex row = 0; row < row_count; ++row) {
      ranges[row] = {row * size, size};
      for (RowIndex i = 0; i < size; ++i) sources[row * size + i] = static_cast<RowIndex>(i * row_count + row);
    }
    const Vector elements = concat(type.child(0), args);
    return Vector::make_nested(type, row_count, ranges.buffer(), {size > 1 ? take(elements, sources) : elements});
  };
  return site.make_expr(type, {.eager = evaluate_batch, .propagates_nulls = false});
}

/// Returns the index in the child vector of the element at `position` of the array `range`, or kNoRow.
RowIndex resolve_element_index(IndexRange range, std::int64_t position, bool is_one_based, bool throws_on_error) {
  if (is_one_based && position == 0)
    throw_error("INVALID_INDEX_OF_ZERO", "The index 0 is invalid. The first element has the index 1.");
  const std::int64_t index = !is_one_based ? position : position > 0 ? position - 1 : position + range.size;
  if (index >= 0 && index < range.size) return static_cast<RowIndex>(range.offset + index);
  if (!throws_on_error) return kNoRow;
  throw_error(is_one_based ? "INVALID_ARRAY_INDEX_IN_ELEMENT_AT" : "INVALID_ARRAY_INDEX",
              "The index {} is out of bounds. The array has {} elements. Use `{}` to get NULL instead.", position,
              range.size, is_one_based ? "try_element_at" : "get");
}

ExprPtr bind_index(CallSite& site, bool is_one_based, bool throws_on_error) {
  if (is_one_based && site.type(0) == TypeId::Map) return bind_map_lookup(site);
  const DataType element = site.require_type(0, TypeId::Array).child(0);
  if (!is_integral(site.type(1)) && site.type(1) != TypeId::Null && !is_one_based)
    site.throw_type_mismatch(1, "INTEGRAL");
  site.coerce(1, LongType);
  const auto evaluate_batch = [=](Vectors args, std::size_t row_count) {
    const SelectionVector indices(row_count);
    for (std::size_t row = 0; row < row_count; ++row) {
      indices[row] = args[0].is_null(row) || args[1].is_null(row)
                         ? kNoRow
                         : resolve_element_index(args[0].at<IndexRange>(row), args[1].at<std::int64_t>(row),
                                                 is_one_based, throws_on_error);
    }
    return take_or_null(args[0].child(0), indices);
  };
  return site.make_expr(element, {.eager = evaluate_batch}, true);
}

ExprPtr bind_size(CallSite& site) {
  if (site.type(0) != TypeId::Map || site.name == "array_size") site.require_type(0, TypeId::Array);
  const bool null_is_minus_one =
      !site.settings.ansi && site.name != "array_size" && site.settings.get_bool("spark.sql.legacy.sizeOfNull");
  const ExprPtr size = site.make_expr(
      IntegerType, make_row_kernel<IndexRange>(
                       IntegerType, [](IndexRange span) { return static_cast<std::int32_t>(span.size); }, false));
  return null_is_minus_one ? site.call("coalesce", {size, make_int_literal(-1)}) : size;
}

bool has_null_element(const Vector& array, std::size_t row) {
  const auto span = array.at<IndexRange>(row);
  const std::uint8_t* valid = array.child(0).valid();
  return valid && std::find(valid + span.offset, valid + span.end(), 0) != valid + span.end();
}

void coerce_search_arguments(CallSite& site) {
  if (site.type(0) == TypeId::Null || site.type(1) == TypeId::Null)
    site.throw_invalid_arguments("NULL_TYPE", "an argument is an untyped NULL");
  site.require_orderable(unify_element_type(site, 0, 1));
}

void append_contains(Vectors args, std::size_t row, VectorBuilder& out) {
  const bool is_found = find_element(args[0].child(0), args[0].at<IndexRange>(row), args[1], row).has_value();
  if (!is_found && has_null_element(args[0], row)) return out.append_null();
  out.append(is_found);
}

/// Compares the elements of all rows in one vectorized pass. Falls back to a search per row above kMaxCopiedElements,
/// which rows that share one large array can reach.
Vector evaluate_array_contains(Vectors args, std::size_t row_count) {
  constexpr std::size_t kMaxCopiedElements = 1 << 20;
  const Vector arrays = flatten(args[0]);
  std::size_t element_count = 0;
  for (std::size_t row = 0; row < row_count; ++row)
    element_count += arrays.is_null(row) ? 0 : arrays.at<IndexRange>(row).size;
  if (element_count > kMaxCopiedElements)
    return make_builder_kernel(BooleanType, append_contains).eager(args, row_count);
  const CollectionEntries entries = get_collection_entries(arrays);
  const Vector elements = take(arrays.child(0), entries.child_indices);
  const TypedBuffer<std::uint8_t> equal(elements.size, 1);
  mask_equal_rows(elements, take(args[1], entries.parent_rows), equal.data());
  const TypedBuffer<std::uint8_t> found(row_count, 0);
  for (const RowIndex entry : mask_to_indices(equal.data(), equal.size())) found[entries.parent_rows[entry]] = 1;
  Vector result = Vector::make_flat(BooleanType, found);
  result.validity = intersect_validity(arrays.validity, get_flat_validity(args[1]), row_count);
  if (!elements.validity) return result;
  // If the value is not found and an element is NULL, the result is NULL.
  const TypedBuffer<std::uint8_t> validity(row_count, 1);
  for (std::size_t entry = 0; entry < elements.size; ++entry)
    validity[entries.parent_rows[entry]] &= elements.valid()[entry] | found[entries.parent_rows[entry]];
  result.validity = intersect_validity(result.validity, validity.buffer(), row_count);
  return result;
}

void append_position(Vectors args, std::size_t row, VectorBuilder& out) {
  const auto span = args[0].at<IndexRange>(row);
  const auto found = find_element(args[0].child(0), span, args[1], row);
  out.append(found ? std::int64_t{*found - span.offset + 1} : 0);
}

ExprPtr bind_overlap(CallSite& site) {
  site.require_type(0, TypeId::Array);
  site.require_orderable(site.unify());
  return site.make_row_builder_expr(BooleanType, [](Vectors args, std::size_t row, VectorBuilder& out) {
    const auto left = args[0].at<IndexRange>(row);
    const auto right = args[1].at<IndexRange>(row);
    ElementSet right_elements;
    for (RowIndex i = right.offset; i < right.end(); ++i) right_elements.insert(args[1].child(0), i);
    for (RowIndex i = left.offset; i < left.end(); ++i) {
      if (!args[0].child(0).is_null(i) && right_elements.contains(args[0].child(0), i)) return out.append(true);
    }
    const bool is_result_null =
        left.size > 0 && right.size > 0 && (has_null_element(args[0], row) || has_null_element(args[1], row));
    if (is_result_null) {
      out.append_null();
    } else {
      out.append(false);
    }
  });
}

/// Returns the first non-NULL element of each array that no other one `precedes`.
Vector take_extreme_elements(const Vector& arrays, auto precedes) {
  const Vector& elements = arrays.child(0);
  const SelectionVector extremes(arrays.size);
  for (std::size_t row = 0; row < arrays.size; ++row) {
    const IndexRange range = arrays.is_null(row) ? IndexRange{} : arrays.data<IndexRange>()[row];
    RowIndex extreme = range.offset;
    while (extreme < range.end() && elements.is_null(extreme)) ++extreme;
    for (RowIndex i = extreme + 1; i < range.end(); ++i)
      extreme = !elements.is_null(i) && precedes(i, extreme) ? i : extreme;
    extremes[row] = extreme < range.end() ? extreme : kNoRow;
  }
  return take_or_null(elements, extremes);
}

ExprPtr bind_extreme_element(CallSite& site, int sign) {
  const DataType element = site.require_type(0, TypeId::Array).child(0);
  site.require_orderable(element);
  const auto find_extremes = [sign](Vectors args, std::size_t /*row_count*/) {
    const Vector arrays = flatten(args[0]);
    const Vector& elements = arrays.child(0);
    if (is_nested(elements.type)) {
      return take_extreme_elements(arrays, [&](RowIndex left, RowIndex right) {
        return compare_values(elements, left, elements, right) * sign > 0;
      });
    }
    return visit_scalar(elements.type, [&]<class T>(T) {
      const Vector flat = flatten(elements);
      return take_extreme_elements(arrays, [sign, values = flat.data<T>()](RowIndex left, RowIndex right) {
        return sign > 0 ? is_less(values[right], values[left]) : is_less(values[left], values[right]);
      });
    });
  };
  return site.make_expr(element, {.eager = find_extremes, .fallible = false}, /*nullable=*/true);
}

ExprPtr bind_repeat(CallSite& site) {
  site.coerce(1, IntegerType);
  const auto body = [](Vectors args, std::size_t row, VectorBuilder& out) {
    if (args[1].is_null(row)) return out.append_null();
    const auto count = args[1].at<std::int32_t>(row);
    check_collection_size(count, "array_repeat");
    for (std::int32_t i = 0; i < count; ++i) {
      check_cancelled();
      out.child(0).append_from(args[0], row);
    }
    out.finish_nested_value();
  };
  return site.make_row_builder_expr(DataType::array(site.type(0), site.args[0]->nullable), body, false);
}

}  // namespace

void check_collection_size(int128 size, std::string_view function_name) {
  constexpr std::int64_t kMaxCollectionSize = 2'147'483'632;
  if (size > kMaxCollectionSize)
    throw_error("COLLECTION_SIZE_LIMIT_EXCEEDED.FUNCTION", "The result of `{}` would be longer than the limit of {}.",
                function_name, kMaxCollectionSize);
}

void append_elements(VectorBuilder& out, const Vector& array, IndexRange span) {
  for (RowIndex i = span.offset; i < span.end(); ++i) out.child(0).append_from(array.child(0), i);
}

DataType unify_element_type(CallSite& site, std::size_t array_index, std::size_t value_index) {
  const StructField element = site.require_type(array_index, TypeId::Array).fields()[0];
  const auto common = find_wider_type_without_string_promotion(element.dataType, site.type(value_index), site.settings);
  if (!common) {
    site.throw_invalid_arguments("ARRAY_FUNCTION_DIFF_TYPES",
                                 fmt::format("the value type \"{}\" and the element type \"{}\" have no common type",
                                             site.type(value_index).sql(), element.dataType.sql()));
  }
  site.args[array_index] = site.cast(site.args[array_index], DataType::array(*common, element.nullable));
  site.args[value_index] = site.cast(site.args[value_index], *common);
  return *common;
}

std::optional<RowIndex> find_element(const Vector& elements, IndexRange span, const Vector& value, std::size_t row) {
  check_cancelled();
  for (RowIndex i = span.offset; i < span.end(); ++i) {
    if (compare_values(elements, i, value, row) == 0) return i;
  }
  return std::nullopt;
}

ExprPtr bind_array_concat(CallSite& site) {
  const DataType type = site.unify();
  return site.make_expr(type, make_builder_kernel(type, [](Vectors args, std::size_t row, VectorBuilder& out) {
                          for (const Vector& arg : args) append_elements(out, arg, arg.at<IndexRange>(row));
                          out.finish_nested_value();
                        }));
}

void register_array_functions(FunctionRegistry& registry) {
  registry.add("array", {0, Arity::kUnbounded}, bind_array);
  registry.add("array_repeat", 2, bind_repeat);
  registry.add("[index]", 2, [](CallSite& site) { return bind_index(site, false, site.settings.ansi); });
  registry.add("get", 2, [](CallSite& site) { return bind_index(site, false, false); });
  registry.add("element_at", 2, [](CallSite& site) { return bind_index(site, true, site.settings.ansi); });
  registry.add("try_element_at", 2, [](CallSite& site) { return bind_index(site, true, false); });
  registry.add("size cardinality array_size", 1, bind_size);
  registry.add("array_contains", 2, [](CallSite& site) {
    coerce_search_arguments(site);
    return site.make_expr(BooleanType, {.eager = evaluate_array_contains, .fallible = false}, true);
  });
  registry.add("array_position", 2, [](CallSite& site) {
    coerce_search_arguments(site);
    return site.make_row_builder_expr(LongType, append_position);
  });
  registry.add("arrays_overlap", 2, bind_overlap);
  registry.add("array_max", 1, [](CallSite& site) { return bind_extreme_element(site, 1); });
  registry.add("array_min", 1, [](CallSite& site) { return bind_extreme_element(site, -1); });
}

}  // namespace tenon
