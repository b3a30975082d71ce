#include <algorithm>
#include <cmath>
#include <random>
#include <ranges>
#include "casts/coercion.hpp"
#include "common/errors.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "functions/scalar/collections.hpp"
#include "functions/scalar/element_set.hpp"
#include "functions/scalar/negative_zero.hpp"
#include "functions/scalar/random.hpp"
#include "runtime/query_context.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"

// Functions that derive an array from other arrays.
namespace tenon {
namespace {

auto get_element_indices(const Vector& array, std::size_t row) {
  return std::views::iota(array.at<IndexRange>(row).offset, array.at<IndexRange>(row).end());
}

DataType unify_arrays(CallSite& site) {
  for (std::size_t i = 0; i < site.args.size(); ++i) site.require_type(i, TypeId::Array);
  if (!find_wider_type_without_string_promotion(site.type(0).child(0), site.args.back()->type.child(0), site.settings))
    site.throw_invalid_arguments("BINARY_ARRAY_DIFF_TYPES", "the arrays' elements have no common type");
  DataType type = site.unify();
  site.require_orderable(type);
  for (std::size_t i = 0; i < site.args.size(); ++i) normalize_negative_zero(site, i);
  return type;
}

/// array_distinct and array_union.
ExprPtr bind_union(CallSite& site) {
  return site.make_row_builder_expr(unify_arrays(site), [](Vectors args, std::size_t row, VectorBuilder& out) {
    ElementSet seen;
    for (const Vector& array : args) {
      for (const RowIndex i : get_element_indices(array, row)) {
        if (seen.insert(array.child(0), i)) out.child(0).append_from(array.child(0), i);
      }
    }
    out.finish_nested_value();
  });
}

ExprPtr bind_intersect_or_except(CallSite& site, bool is_intersect) {
  return site.make_row_builder_expr(
      unify_arrays(site), [is_intersect](Vectors args, std::size_t row, VectorBuilder& out) {
        ElementSet right_elements;
        ElementSet seen;
        for (const RowIndex i : get_element_indices(args[1], row)) right_elements.insert(args[1].child(0), i);
        for (const RowIndex i : get_element_indices(args[0], row)) {
          if (right_elements.contains(args[0].child(0), i) == is_intersect && seen.insert(args[0].child(0), i))
            out.child(0).append_from(args[0].child(0), i);
        }
        out.finish_nested_value();
      });
}

using ReorderFunction = std::function<void(const Vector& elements, std::span<RowIndex> order)>;

Vector reorder_elements(const Vector& encoded, const ReorderFunction& reorder) {
  const Vector arrays = flatten(encoded);
  const CollectionEntries entries = get_collection_entries(arrays);
  for (const IndexRange span : entries.ranges)
    reorder(arrays.child(0), {&entries.child_indices[span.offset], span.size});
  Vector result = Vector::make_nested(arrays.type, arrays.size, entries.ranges.buffer(),
                                      {take(arrays.child(0), entries.child_indices)});
  result.validity = arrays.validity;
  return result;
}

ExprPtr bind_reordering(CallSite& site, ReorderFunction reorder) {
  return site.make_expr(site.require_type(0, TypeId::Array),
                        {.eager = [reorder = std::move(reorder)](
                                      Vectors args, std::size_t) { return reorder_elements(args[0], reorder); },
                         .fallible = false});
}

ExprPtr bind_shuffle(CallSite& site) {
  return site.make_expr(site.require_type(0, TypeId::Array),
                        make_random_kernel(site, 1, [](Vectors args, std::size_t, XorShiftRandom& random) {
                          return reorder_elements(args[0], [&](const Vector&, std::span<RowIndex> order) {
                            std::ranges::shuffle(order, std::minstd_rand(random.next_bits(31)));
                          });
                        }));
}

bool is_negative_zero(const Vector& values, RowIndex row) {
  return visit_floating(values.type,
                        [&]<class T>(T) { return values.at<T>(row) == 0 && std::signbit(values.at<T>(row)); });
}

/// Unlike std::stable_sort, it allocates no buffer for a short array.
template <class IsLess>
void sort_stably(std::span<RowIndex> order, IsLess is_less) {
  constexpr std::size_t kMaxInsertionSortSize = 16;
  if (order.size() > kMaxInsertionSortSize) {
    std::ranges::stable_sort(order, [&](RowIndex a, RowIndex b) { return check_cancelled(), is_less(a, b); });
    return;
  }
  for (std::size_t i = 1; i < order.size(); ++i) {
    for (std::size_t j = i; j > 0 && is_less(order[j], order[j - 1]); --j) std::swap(order[j], order[j - 1]);
  }
}

ExprPtr bind_sort(CallSite& site, bool ascending, bool nulls_first) {
  site.require_orderable(site.require_type(0, TypeId::Array));
  // Spark sorts numbers that cannot be NULL with Java's Arrays.sort, which puts -0.0 before 0.0.
  const StructField element = site.type(0).fields()[0];
  const bool orders_zeros = ascending && nulls_first && !element.nullable && is_floating(element.dataType);
  return bind_reordering(site, [=](const Vector& elements, std::span<RowIndex> order) {
    sort_stably(order, [&](RowIndex a, RowIndex b) {
      if (elements.is_null(a) != elements.is_null(b)) return elements.is_null(a) == nulls_first;
      const int comparison = compare_values(elements, a, elements, b);
      if (comparison == 0 && orders_zeros) return is_negative_zero(elements, a) && !is_negative_zero(elements, b);
      return ascending ? comparison < 0 : comparison > 0;
    });
  });
}

/// The position is 1-based, or relative to the end if negative. A position outside the array pads it with NULLs.
ExprPtr bind_insert(CallSite& site) {
  const DataType element = unify_element_type(site, 0, 2);
  site.coerce(1, IntegerType);
  // The position -1 is after the last element, and was before it until Spark 3.4.
  const int end_offset = site.settings.get_bool("spark.sql.legacy.negativeIndexInArrayInsert") ? 0 : 1;
  const auto body = [end_offset](Vectors args, std::size_t row, VectorBuilder& out) {
    if (args[0].is_null(row) || args[1].is_null(row)) return out.append_null();
    const auto span = args[0].at<IndexRange>(row);
    const std::int64_t position = args[1].at<std::int32_t>(row);
    if (position == 0)
      throw_error("INVALID_INDEX_OF_ZERO", "The index 0 is invalid. The first element has the index 1.");
    check_collection_size(std::abs(position), "array_insert");
    const std::int64_t insert_index = position > 0 ? position - 1 : position + span.size + end_offset;
    for (std::int64_t i = std::min<std::int64_t>(insert_index, 0);
         i <= std::max<std::int64_t>(insert_index, std::int64_t{span.size} - 1); ++i) {
      check_cancelled();
      if (i == insert_index) out.child(0).append_from(args[2], row);
      if (i >= 0 && i < span.size) {
        out.child(0).append_from(args[0].child(0), span.offset + i);
      } else if (i < 0 || i < insert_index) {
        out.child(0).append_null();
      }
    }
    out.finish_nested_value();
  };
  return site.make_row_builder_expr(DataType::array(element), body, false);
}

ExprPtr bind_remove(CallSite& site) {
  site.require_orderable(unify_element_type(site, 0, 1));
  return site.make_row_builder_expr(DataType(site.type(0)), [](Vectors args, std::size_t row, VectorBuilder& out) {
    for (const RowIndex i : get_element_indices(args[0], row)) {
      if (compare_values(args[0].child(0), i, args[1], row) != 0) out.child(0).append_from(args[0].child(0), i);
    }
    out.finish_nested_value();
  });
}

ExprPtr bind_compact(CallSite& site) {
  return site.make_row_builder_expr(DataType::array(site.require_type(0, TypeId::Array).child(0), false),
                                    [](Vectors args, std::size_t row, VectorBuilder& out) {
                                      for (const RowIndex i : get_element_indices(args[0], row)) {
                                        if (!args[0].child(0).is_null(i)) out.child(0).append_from(args[0].child(0), i);
                                      }
                                      out.finish_nested_value();
                                    });
}

ExprPtr bind_slice(CallSite& site) {
  const DataType type = site.require_type(0, TypeId::Array);
  site.coerce_all(IntegerType, 1);
  return site.make_row_builder_expr(type, [](Vectors args, std::size_t row, VectorBuilder& out) {
    const auto span = args[0].at<IndexRange>(row);
    const std::int64_t start = args[1].at<std::int32_t>(row);
    const std::int64_t length = args[2].at<std::int32_t>(row);
    if (start == 0)
      throw_error("INVALID_PARAMETER_VALUE.START",
                  "The parameter `start` of `slice` must be a positive or negative position, but is 0.");
    if (length < 0)
      throw_error("INVALID_PARAMETER_VALUE.LENGTH", "The parameter `length` of `slice` must be at least 0, but is {}.",
                  length);
    const std::int64_t first = start > 0 ? start - 1 : start + span.size;
    if (first >= 0 && first < span.size)
      append_elements(
          out, args[0],
          {static_cast<RowIndex>(span.offset + first), static_cast<RowIndex>(std::min(length, span.size - first))});
    out.finish_nested_value();
  });
}

ExprPtr bind_join(CallSite& site) {
  site.coerce(0, DataType::array(StringType));
  site.coerce_all(StringType, 1);
  return site.make_row_builder_expr(StringType, [](Vectors args, std::size_t row, VectorBuilder& out) {
    std::string& text = get_scratch_string();
    bool is_first = true;
    for (const RowIndex i : get_element_indices(args[0], row)) {
      const bool is_null = args[0].child(0).is_null(i);
      if (is_null && args.size() == 2) continue;
      if (!std::exchange(is_first, false)) text += args[1].get_string(row);
      text += is_null ? args[2].get_string(row) : args[0].child(0).get_string(i);
    }
    out.append_string(text);
  });
}

ExprPtr bind_flatten(CallSite& site) {
  const DataType inner_type = site.require_type(0, TypeId::Array).child(0);
  if (inner_type != TypeId::Array) site.throw_type_mismatch(0, "ARRAY of ARRAY");
  return site.make_row_builder_expr(inner_type, [](Vectors args, std::size_t row, VectorBuilder& out) {
    const Vector& arrays = args[0].child(0);
    if (std::ranges::any_of(get_element_indices(args[0], row), [&](RowIndex i) { return arrays.is_null(i); }))
      return out.append_null();
    for (const RowIndex i : get_element_indices(args[0], row)) append_elements(out, arrays, arrays.at<IndexRange>(i));
    out.finish_nested_value();
  });
}

ExprPtr bind_zip(CallSite& site) {
  StructType fields;
  for (std::size_t i = 0; i < site.args.size(); ++i) {
    const std::string name =
        i < site.arg_names.size() && !site.arg_names[i].empty() ? site.arg_names[i] : std::to_string(i);
    fields.add(name, site.require_type(i, TypeId::Array).child(0));
  }
  const auto append_zipped = [](Vectors args, std::size_t row, VectorBuilder& out) {
    RowIndex max_size = 0;
    for (const Vector& array : args) max_size = std::max(max_size, array.at<IndexRange>(row).size);
    for (RowIndex element_index = 0; element_index < max_size; ++element_index) {
      for (std::size_t i = 0; i < args.size(); ++i) {
        const auto span = args[i].at<IndexRange>(row);
        VectorBuilder& field = out.child(0).child(i);
        if (element_index < span.size) {
          field.append_from(args[i].child(0), span.offset + element_index);
        } else {
          field.append_null();
        }
      }
      out.child(0).finish_nested_value();
    }
    out.finish_nested_value();
  };
  return site.make_row_builder_expr(DataType::array(DataType::structOf(fields.fields), false), append_zipped);
}

}  // namespace

void register_array_transform_functions(FunctionRegistry& registry) {
  add_negative_zero_normalization(registry);
  registry.add("array_distinct", 1, bind_union);
  registry.add("array_union", 2, bind_union);
  registry.add("array_intersect", 2, [](CallSite& site) { return bind_intersect_or_except(site, true); });
  registry.add("array_except", 2, [](CallSite& site) { return bind_intersect_or_except(site, false); });
  registry
      .add("sort_array", 2,
           [](CallSite& site) {
             const bool ascending = site.get_constant(1, BooleanType).at<bool>(0);
             return bind_sort(site, ascending, ascending);
           })
      .set_default_args({make_boolean_literal(true)});
  registry.add("array_sort", 1, [](CallSite& site) { return bind_sort(site, true, false); })
      .set_label_format(
          "array_sort({0}, lambdafunction((IF(((namedlambdavariable() IS NULL) AND (namedlambdavariable() IS NULL)), "
          "0, (IF((namedlambdavariable() IS NULL), 1, (IF((namedlambdavariable() IS NULL), -1, "
          "(IF((namedlambdavariable() < namedlambdavariable()), -1, (IF((namedlambdavariable() > "
          "namedlambdavariable()), 1, 0)))))))))), namedlambdavariable(), namedlambdavariable()))");
  registry
      .add("reverse", 1,
           [](CallSite& site) {
             return bind_reordering(site,
                                    [](const Vector&, std::span<RowIndex> order) { std::ranges::reverse(order); });
           })
      .first_type = TypeId::Array;
  registry.add("shuffle", {1, 2}, bind_shuffle).set_label_format("shuffle({})");
  registry.add("array_insert", 3, bind_insert);
  registry.add("array_append", 2, [](CallSite& site) {
    return site.call("array_insert", {site.args[0], make_int_literal(-1), site.args[1]});
  });
  registry.add("array_prepend", 2, [](CallSite& site) {
    return site.call("array_insert", {site.args[0], make_int_literal(1), site.args[1]});
  });
  registry.add("array_remove", 2, bind_remove);
  registry.add("array_compact", 1, bind_compact);
  registry.add("slice", 3, bind_slice);
  registry.add("array_join", {2, 3}, bind_join);
  registry.add("flatten", 1, bind_flatten);
  registry.add("arrays_zip", {0, Arity::kUnbounded}, bind_zip);
}

}  // namespace tenon
