#include <algorithm>
#include <span>

#include "common/calendar.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "vector/compare.hpp"

// The scalar functions that only pandas on Spark and DataFrame.plot call. Their brackets keep them out of SQL.
namespace tenon {
namespace {

/// As in Java, returns the index of a match, or else -1 less the index at which the value would be inserted.
std::int32_t search_sorted_array(const Vector& elements, IndexRange range, const Vector& values, std::size_t row) {
  std::int64_t low = 0;
  std::int64_t high = static_cast<std::int64_t>(range.size) - 1;
  while (low <= high) {
    const std::int64_t middle = (low + high) / 2;
    const int order = compare_values(elements, range.offset + static_cast<std::size_t>(middle), values, row);
    if (order == 0) return static_cast<std::int32_t>(middle);
    if (order < 0) {
      low = middle + 1;
    } else {
      high = middle - 1;
    }
  }
  return static_cast<std::int32_t>(-low - 1);
}

ExprPtr bind_binary_search(CallSite& site) {
  site.require_type(0, TypeId::Array);
  // array_contains casts its arguments to their common element type.
  site.args = site.call("array_contains", site.args)->args;
  return site.make_row_builder_expr(IntegerType, [](Vectors args, std::size_t row, VectorBuilder& out) {
    out.append(search_sorted_array(args[0].child(0), args[0].at<IndexRange>(row), args[1], row));
  });
}

/// Calls `visit` with each maximal run of equal elements in `range`.
template <class Visit>
void for_each_run(const Vector& elements, IndexRange range, Visit visit) {
  for (RowIndex begin = range.offset, end = begin; begin < range.end(); begin = end) {
    while (end < range.end() && compare_values(elements, begin, elements, end) == 0) ++end;
    visit(IndexRange{begin, end - begin});
  }
}

/// Returns the most frequent elements of a sorted array.
ExprPtr bind_modes(CallSite& site) {
  const DataType type = site.require_type(0, TypeId::Array);
  return site.make_row_builder_expr(type, [](Vectors args, std::size_t row, VectorBuilder& out) {
    const Vector& elements = args[0].child(0);
    const auto range = args[0].at<IndexRange>(row);
    RowIndex max_count = 0;
    for_each_run(elements, range, [&](IndexRange run) { max_count = std::max(max_count, run.size); });
    for_each_run(elements, range, [&](IndexRange run) {
      if (run.size == max_count) out.child(0).append_from(elements, run.offset);
    });
    out.finish_nested_value();
  });
}

}  // namespace

void register_pandas_functions(FunctionRegistry& registry) {
  registry.add("[array_binary_search]", 2, bind_binary_search).set_display_name("array_binary_search");
  registry.add("(modes)", 1, bind_modes).set_display_name("pandas_mode");
  registry
      .add_scalar("[timestamp_ntz_to_long]",
                  [](TimestampNtz timestamp) -> std::int64_t { return floor_div(timestamp.micros, kMicrosPerSecond); })
      .set_display_name("cast_timestamp_ntz_to_long");
}

}  // namespace tenon
