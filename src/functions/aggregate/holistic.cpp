#include "functions/aggregate/holistic.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include "common/errors.hpp"
#include "functions/aggregate/percentile_arguments.hpp"
#include "functions/aggregate/sketches.hpp"
#include "functions/evaluate.hpp"
#include "functions/register_functions.hpp"
#include "functions/registry.hpp"
#include "functions/scalar/negative_zero.hpp"
#include "functions/scalar/sort_keys.hpp"
#include "types/string_types.hpp"
#include "vector/batch_serializer.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"
#include "vector/text/format.hpp"

// Holistic aggregates, which need all of a group's values at once.
namespace tenon {
namespace {

/// Appends one group's result to `out`. `rows` are the group's indices in `args`, and may be reordered.
using GroupFinalizer = std::function<void(Vectors args, std::span<RowIndex> rows, VectorBuilder& out)>;

/// Keeps each row whose first argument is not NULL. Without a `finalize`, a group's result is the array of those
/// arguments.
class HolisticAccumulator final : public ValueBufferingAccumulator {
 public:
  HolisticAccumulator(const DataType& row_type, DataType type, GroupFinalizer finalize)
      : rows_(row_type), type_(std::move(type)), finalize_(std::move(finalize)) {}

  void resize(std::size_t group_count) override { group_count_ = group_count; }

  void update(Vectors args, RowIndices group_ids) override {
    const Buffer valid = get_flat_validity(args[0]);
    const SelectionVector non_null_rows =
        valid ? mask_to_indices(valid.as<std::uint8_t>(), group_ids.size()) : make_row_sequence(group_ids.size());
    rows_.append_rows(Vector::make_nested(rows_.type(), group_ids.size(), {}, {args.begin(), args.end()}),
                      non_null_rows);
    append_group_ids(group_ids, non_null_rows);
  }

  Vector take_state() override { return group_into_arrays(rows_.finish(), group_ids_, group_count_); }

  void merge(const Vector& state, RowIndices group_ids) override {
    const CollectionEntries entries = get_collection_entries(state);
    rows_.append_rows(state.child(0), entries.child_indices);
    append_group_ids(group_ids, entries.parent_rows);
  }

  Vector finalize() override {
    const Vector rows = rows_.finish();
    if (!finalize_) return group_into_arrays(rows.child(0), group_ids_, group_count_).reinterpret_type(type_);
    const RowBuckets buckets = bucket_rows(group_ids_, group_count_);
    VectorBuilder out(type_, group_count_);
    for (const IndexRange span : buckets.ranges)
      finalize_(*rows.children, {&buckets.rows[span.offset], span.size}, out);
    return out.finish();
  }

  std::size_t estimate_byte_count() const override {
    return estimate_byte_size(Batch{rows_.size(), {rows_.finish()}}) + group_ids_.size() * sizeof(RowIndex);
  }

 private:
  /// Replaces each of `rows` with its group id, and appends them.
  void append_group_ids(RowIndices group_ids, const SelectionVector& rows) {
    for (RowIndex& row : rows) row = group_ids[row];
    group_ids_.append_range(rows);
  }

  VectorBuilder rows_;
  TrackedVector<RowIndex> group_ids_;
  std::size_t group_count_ = 0;
  DataType type_;
  GroupFinalizer finalize_;
};

/// Arguments after the first `value_arg_count` are constant parameters.
AggregateFunction make_holistic_aggregate(CallSite& site, std::size_t value_arg_count, const DataType& type,
                                          GroupFinalizer finalize, bool nullable = true) {
  std::string name = move_parameters_to_name(site, value_arg_count);
  for (const auto& [key, ascending] : std::exchange(site.order, {})) {
    name += ascending ? " asc" : " desc";
    site.args.push_back(key);
  }
  StructType row;
  for (const ExprPtr& arg : site.args) row.add("", arg->type);
  return {name, type, nullable, site.args,
          [=] { return std::make_unique<HolisticAccumulator>(DataType::structOf(row.fields), type, finalize); }};
}

void sort_by_value(const Vector& values, std::span<RowIndex> rows, bool ascending = true) {
  if (is_nested(values.type) || values.validity) {
    std::ranges::stable_sort(
        rows, [&](RowIndex a, RowIndex b) { return compare_values(values, a, values, b) * (ascending ? 1 : -1) < 0; });
    return;
  }
  visit_scalar(values.type, [&]<class T>(T) {
    // Sorts the values together with their rows, so that a group larger than memory is accessed sequentially.
    struct Item {
      T value;
      RowIndex index;
      RowIndex row;
    };
    const TypedBuffer<Item> items(rows.size());
    for (RowIndex i = 0; i < rows.size(); ++i) items[i] = {values.data<T>()[rows[i]], i, rows[i]};
    std::sort(items.begin(), items.end(), [ascending](const Item& a, const Item& b) {
      return is_equal(a.value, b.value) ? a.index < b.index : is_less(a.value, b.value) == ascending;
    });
    std::ranges::transform(items, rows.begin(), &Item::row);
  });
}

/// Calls `visit(row, count)` for each distinct value, in order.
void for_each_value(const Vector& values, std::span<RowIndex> rows,
                    absl::FunctionRef<void(RowIndex, std::size_t)> visit) {
  sort_by_value(values, rows);
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    while (end < rows.size() && compare_values(values, rows[begin], values, rows[end]) == 0) ++end;
    visit(rows[begin], end - begin);
  }
}

/// If the first argument is collated, adds its collation key as the last argument of the accumulator, and returns true.
bool add_collation_key(CallSite& site) {
  if (has_collation(site.type(0))) site.order.emplace_back(make_collation_key(site.args[0], site.settings), true);
  return has_collation(site.type(0));
}

/// Moves the first row of each distinct key to the front of `rows`, and returns those rows.
std::span<RowIndex> keep_distinct_rows(const Vector& keys, std::span<RowIndex> rows) {
  std::size_t count = 0;
  for_each_value(keys, rows, [&](RowIndex row, std::size_t) { rows[count++] = row; });
  return rows.first(count);
}

/// With `respects_nulls`, each value is wrapped in a one-element array, which is never NULL and so is never skipped.
AggregateFunction bind_list(CallSite& site, bool is_set, bool respects_nulls) {
  const auto finalize = [respects_nulls](Vectors args, std::span<RowIndex> rows, VectorBuilder& out) {
    if (args.size() > 1) rows = keep_distinct_rows(args.back(), rows);
    const Vector& values = respects_nulls ? args[0].child(0) : args[0];
    for (const RowIndex row : rows)
      out.child(0).append_from(values, respects_nulls ? args[0].at<IndexRange>(row).offset : row);
    out.finish_nested_value();
  };
  if (is_set && contains_type(site.type(0), TypeId::Map))
    site.throw_invalid_arguments("UNSUPPORTED_INPUT_TYPE", "maps cannot be compared");
  if (is_set && has_collation(site.type(0)) && site.name != "[distinct_collect_list]")
    site.throw_invalid_arguments("UNSUPPORTED_INPUT_TYPE", "collated strings cannot be collected into a set");
  if (is_set) normalize_negative_zero(site, 0);
  const DataType type = DataType::array(site.type(0), respects_nulls);
  if (respects_nulls) site.args[0] = site.call("array", {site.args[0]});
  const bool has_key = is_set && add_collation_key(site);
  AggregateFunction function =
      make_holistic_aggregate(site, 1, type, respects_nulls || has_key ? GroupFinalizer(finalize) : nullptr, false);
  function.is_implicitly_distinct = is_set;
  return function;
}

AggregateFunction bind_listagg(CallSite& site) {
  const DataType type = is_string_or_binary(site.type(0)) ? site.type(0) : StringType;
  if (site.type(1) == TypeId::String && site.type(1).collation() != type.collation())
    site.throw_invalid_arguments("DATA_DIFF_TYPES", "the values and the delimiter have different collations");
  site.coerce_all(type);
  const bool has_delimiter =
      site.args.size() > 1 && !(is_constant(site.args[1]) && evaluate_constant(site.args[1]).is_null(0));
  const std::string delimiter(has_delimiter ? site.get_constant(1, type).get_string(0) : "");
  std::vector<bool> ascending;
  for (const auto& key : site.order) ascending.push_back(key.second);
  const bool is_distinct_by_key = site.name == "[distinct_listagg]" && add_collation_key(site);
  return make_holistic_aggregate(site, 1, type, [=](Vectors args, std::span<RowIndex> rows, VectorBuilder& out) {
    if (is_distinct_by_key) rows = keep_distinct_rows(args.back(), rows);
    for (std::size_t key = ascending.size(); key > 0; --key) sort_by_value(args[key], rows, ascending[key - 1]);
    std::string text;
    for (const RowIndex& row : rows) text.append(&row == rows.data() ? "" : delimiter).append(args[0].get_string(row));
    rows.empty() ? out.append_null() : out.append_string(text);
  });
}

/// Makes the key of WITHIN GROUP the first argument, and returns whether it is ascending.
bool take_order_key(CallSite& site) {
  if (site.order.size() != 1)
    throw_error("INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING",
                "`{}` needs WITHIN GROUP (ORDER BY ...) with one key.", site.name);
  const auto [key, ascending] = std::exchange(site.order, {})[0];
  site.args.insert(site.args.begin(), key);
  site.name += ascending ? "" : " desc";
  return ascending;
}

/// Ties go to the minimum value, or with a descending WITHIN GROUP to the maximum.
AggregateFunction bind_mode(CallSite& site) {
  if (!site.args.empty() && !site.order.empty())
    throw_error("INVALID_WITHIN_GROUP_EXPRESSION.WRONG_NUM_ORDERINGS",
                "`mode` takes either an argument or WITHIN GROUP.");
  if (site.args.size() == 2) site.get_constant(1, BooleanType);
  const bool prefers_min = !site.args.empty() || take_order_key(site);
  site.require_orderable(site.type(0));
  normalize_negative_zero(site, 0);
  add_collation_key(site);
  return make_holistic_aggregate(site, 1, DataType(site.type(0)),
                                 [prefers_min](Vectors args, std::span<RowIndex> rows, VectorBuilder& out) {
                                   std::pair<std::size_t, RowIndex> best;
                                   for_each_value(args.back(), rows, [&](RowIndex row, std::size_t count) {
                                     if (count + !prefers_min > best.first) best = {count, row};
                                   });
                                   rows.empty() ? out.append_null() : out.append_from(args[0], best.second);
                                 });
}

enum class Percentile : std::uint8_t { Interpolated, Discrete };

/// `get_value(rank)` returns the value at a rank from 0 to `count` - 1.
template <class T>
void append_percentile(absl::FunctionRef<T(double)> get_value, double count, double fraction, Percentile kind,
                       VectorBuilder& out) {
  if (kind == Percentile::Discrete) return out.append(get_value(std::max(1.0, std::ceil(fraction * count)) - 1));
  const double rank = (count - 1) * fraction;
  const double lower_rank = std::floor(rank);
  const auto lower = static_cast<double>(get_value(lower_rank));
  const auto upper = rank == lower_rank ? lower : static_cast<double>(get_value(lower_rank + 1));
  // This form is monotonic in `fraction`, where a weighted sum of the two is not.
  const double result = lower == upper ? lower : lower + (rank - lower_rank) * (upper - lower);
  if constexpr (std::is_floating_point_v<T>) {
    out.append(result);
  } else {
    out.append_integer(static_cast<int128>(result));
  }
}

/// Like std::nth_element, for many finite doubles in ascending order. Returns false for other `values`.
template <class T>
bool try_select_vectorized(std::span<T> values, std::size_t rank, bool ascending) {
  if constexpr (std::is_same_v<T, double>) {
    constexpr std::size_t kMinValueCount = 256;
    if (!ascending || values.size() < kMinValueCount ||
        !std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
      return false;
    hwy::VQSelect(values.data(), values.size(), rank, hwy::SortAscending());
  }
  return std::is_same_v<T, double>;
}

/// Partially sorts `values` to select the ranks that `fractions` need.
template <class T>
void append_percentiles(std::span<T> values, std::span<const double> fractions, Percentile kind, bool ascending,
                        VectorBuilder& out) {
  constexpr std::size_t kMaxSelectionCount = 4;
  const auto precedes = [ascending](T left, T right) {
    return ascending ? is_less(left, right) : is_less(right, left);
  };
  const bool is_sorted = fractions.size() > kMaxSelectionCount;
  if (is_sorted) std::sort(values.begin(), values.end(), precedes);
  std::optional<double> selected_rank;
  const auto get_value = [&](double rank) {
    const auto position = values.begin() + static_cast<std::ptrdiff_t>(rank);
    if (is_sorted) return *position;
    if (selected_rank == rank - 1) return *std::min_element(position, values.end(), precedes);
    if (!try_select_vectorized(values, static_cast<std::size_t>(rank), ascending))
      std::nth_element(values.begin(), position, values.end(), precedes);
    selected_rank = rank;
    return *position;
  };
  for (const double fraction : fractions) {
    append_percentile<T>(get_value, static_cast<double>(values.size()), fraction, kind, out);
  }
}

/// Sorts `rows` by value, and returns the running totals of their frequencies.
TrackedVector<double> accumulate_frequencies(const Vector& values, const Vector& frequencies,
                                             std::span<RowIndex> rows) {
  sort_by_value(values, rows);
  TrackedVector<double> totals;
  int128 total = 0;
  for (const RowIndex row : rows) {
    const std::int64_t frequency = frequencies.is_null(row) ? 0 : frequencies.at<std::int64_t>(row);
    if (frequency < 0)
      throw_error("NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION", "The frequency {} is negative.", frequency);
    total += frequency;
    totals.push_back(static_cast<double>(total));
  }
  return totals;
}

template <class T>
void append_weighted_percentiles(std::span<const T> sorted_values, std::span<const double> frequency_totals,
                                 std::span<const double> fractions, VectorBuilder& out) {
  const double count = frequency_totals.back();
  const auto get_value = [&](double rank) {
    // Above 2^53, the last rank rounds up to the count.
    const auto total = rank < count ? std::ranges::upper_bound(frequency_totals, rank)
                                    : std::ranges::lower_bound(frequency_totals, count);
    return sorted_values[static_cast<std::size_t>(total - frequency_totals.begin())];
  };
  for (const double fraction : fractions)
    append_percentile<T>(get_value, count, fraction, Percentile::Interpolated, out);
}

AggregateFunction bind_percentile(CallSite& site, Percentile kind, bool keeps_type, bool ascending = true) {
  if (keeps_type) {
    coerce_discrete_percentile_input(site);
  } else if (!is_ansi_interval(site.type(0)) && site.type(0) != TypeId::Time) {
    site.coerce(0, DoubleType);
  }
  const auto [fractions, is_array] = get_percentile_fractions(site);
  const DataType type = is_interval(site.type(0)) && !keeps_type ? site.type(0).id() : site.type(0);
  site.coerce(0, type);
  const bool is_weighted =
      !keeps_type && site.args.size() == 3 && !(site.args[2]->is_literal() && site.args[2]->value.get_integer(0) == 1);
  if (is_weighted) {
    site.coerce(2, LongType);
    std::swap(site.args[1], site.args[2]);
  }
  return make_holistic_aggregate(site, is_weighted ? 2 : 1, is_array ? DataType::array(type, false) : type,
                                 [=](Vectors args, std::span<RowIndex> rows, VectorBuilder& out) {
                                   const auto totals = is_weighted ? accumulate_frequencies(args[0], args[1], rows)
                                                                   : TrackedVector<double>();
                                   if (rows.empty() || (is_weighted && totals.back() == 0)) return out.append_null();
                                   visit_number(type, [&]<class T>(T) {
                                     const Vector values = take(args[0], rows);
                                     const std::span<T> group_values(values.data<T>(), values.size);
                                     VectorBuilder& results = is_array ? out.child(0) : out;
                                     if (is_weighted)
                                       return append_weighted_percentiles<T>(group_values, totals, fractions, results);
                                     append_percentiles<T>(group_values, fractions, kind, ascending, results);
                                   });
                                   if (is_array) out.finish_nested_value();
                                 });
}

AggregateFunction bind_ordered_percentile(CallSite& site, Percentile kind) {
  const bool ascending = take_order_key(site);
  return bind_percentile(site, kind, false, ascending);
}

}  // namespace

bool is_holistic(const AggregateFunction& function) {
  return dynamic_cast<const ValueBufferingAccumulator*>(function.create_accumulator().get()) != nullptr;
}

std::string move_parameters_to_name(CallSite& site, std::size_t value_arg_count) {
  std::string name = site.name;
  for (const ExprPtr& parameter : std::span(site.args).subspan(value_arg_count))
    name += " " + format_sql_literal(evaluate_constant(parameter), 0);
  site.args.resize(value_arg_count);
  return name;
}

void register_holistic_aggregates(FunctionRegistry& registry) {
  registry.add_aggregate("collect_list array_agg", 1, [](CallSite& site) { return bind_list(site, false, false); })
      .set_display_name("collect_list");
  registry.add_aggregate("collect_set [distinct_collect_list]", 1,
                         [](CallSite& site) { return bind_list(site, true, false); });
  registry
      .add_aggregate("[collect_list_respect_nulls] [array_agg_respect_nulls]", 1,
                     [](CallSite& site) { return bind_list(site, false, true); })
      .set_label_format("collect_list({}) RESPECT NULLS");
  registry.add_aggregate("[collect_set_respect_nulls]", 1, [](CallSite& site) { return bind_list(site, true, true); })
      .set_label_format("collect_set({}) RESPECT NULLS");
  registry.add_aggregate("listagg string_agg [distinct_listagg]", 2, bind_listagg)
      .set_default_args({make_null_literal()});
  registry.add_aggregate("mode", {0, 2}, bind_mode).set_label_formatter([](const std::vector<std::string>& args) {
    return args.size() == 2 && args[1] == "true" ? "mode() WITHIN GROUP (ORDER BY " + args[0] + " DESC)"
                                                 : "mode(" + (args.empty() ? "" : args[0]) + ")";
  });
  registry
      .add_aggregate("percentile", 3,
                     [](CallSite& site) { return bind_percentile(site, Percentile::Interpolated, false); })
      .set_default_args({make_int_literal(1)});
  registry.add_aggregate("median", 1, [](CallSite& site) {
    site.args.push_back(make_literal(Vector::make_scalar(DoubleType, 0.5)));
    return bind_percentile(site, Percentile::Interpolated, false);
  });
  registry.add_aggregate("[exact_percentile]", 2,
                         [](CallSite& site) { return bind_percentile(site, Percentile::Discrete, true); });
  registry.add_aggregate("percentile_approx approx_percentile", 3, bind_approx_percentile)
      .set_default_args({make_int_literal(10'000)});
  registry.add_aggregate("percentile_cont", 1,
                         [](CallSite& site) { return bind_ordered_percentile(site, Percentile::Interpolated); });
  registry.add_aggregate("percentile_disc", 1,
                         [](CallSite& site) { return bind_ordered_percentile(site, Percentile::Discrete); });
}

}  // namespace tenon
