#include "functions/aggregate/state_accumulator.hpp"
#include "functions/aggregate/top_values.hpp"
#include "functions/register_functions.hpp"
#include "vector/batch_serializer.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"

// Aggregates whose result is one of their inputs.
namespace tenon {
namespace {

template <class T, bool IsMax>
struct MinMax {
  void update(T value) {
    best = !has_value || (IsMax ? is_less(best, value) : is_less(value, best)) ? value : best;
    has_value = true;
  }
  void merge(const MinMax& other) {
    if (other.has_value) update(other.best);
  }
  T best = 0;
  bool has_value = false;
};

enum class SelectionMode : std::uint8_t { First, Last, Min, Max };

/// Keeps one row of its arguments for each group, for values of any type. The first argument is the result, and the
/// last one is what is compared.
class RowSelectionAccumulator final : public Accumulator {
 public:
  RowSelectionAccumulator(const DataType& row_type, SelectionMode mode, bool skips_nulls)
      : rows_(row_type), mode_(mode), skips_nulls_(skips_nulls) {}

  void resize(std::size_t group_count) override {
    selected_rows_.resize(group_count, kNoRow);
    candidate_rows_.resize(group_count, kNoRow);
  }

  void update(Vectors args, RowIndices group_ids) override {
    const auto has_row = [&](RowIndex group) { return selected_rows_[group] != kNoRow; };
    if (mode_ == SelectionMode::First && std::ranges::all_of(group_ids, has_row)) return;
    merge(Vector::make_nested(rows_.type(), group_ids.size(), {}, {args.begin(), args.end()}), group_ids);
  }

  void merge(const Vector& state, RowIndices group_ids) override {
    const Vector rows = flatten(state);
    const Vector& keys = rows.children->back();
    if (mode_ == SelectionMode::First || mode_ == SelectionMode::Last) {
      select_rows(rows, group_ids,
                  [is_last = mode_ == SelectionMode::Last](RowIndex, const Vector&, RowIndex) { return is_last; });
    } else if (is_nested(keys.type)) {
      select_rows(rows, group_ids, [&](RowIndex row, const Vector& earlier_keys, RowIndex earlier_row) {
        const int order = compare_values(keys, row, earlier_keys, earlier_row);
        return mode_ == SelectionMode::Min ? order <= 0 : order >= 0;
      });
    } else {
      visit_scalar(keys.type, [&]<class T>(T) {
        select_rows(rows, group_ids,
                    [values = keys.data<T>(), is_min = mode_ == SelectionMode::Min](
                        RowIndex row, const Vector& earlier_keys, RowIndex earlier_row) {
                      const T& earlier = earlier_keys.data<T>()[earlier_row];
                      return !(is_min ? is_less(earlier, values[row]) : is_less(values[row], earlier));
                    });
      });
    }
    if (rows_.size() > 2 * selected_rows_.size() + 1024) compact_rows();
  }

  Vector take_state() override { return take_or_null(rows_.finish(), selected_rows_); }
  Vector finalize() override { return take_or_null(rows_.finish().child(0), selected_rows_); }

  std::size_t estimate_byte_count() const override {
    return estimate_byte_size(Batch{rows_.size(), {rows_.finish()}}) + 2 * selected_rows_.size() * sizeof(RowIndex);
  }

 private:
  /// Each group's best new row is found first, so that at most one row a group is copied. `should_replace(row,
  /// earlier_keys, earlier_row)` compares a row of `rows` with an earlier one.
  template <class ShouldReplace>
  void select_rows(const Vector& rows, RowIndices group_ids, ShouldReplace should_replace) {
    const Vector& keys = rows.children->back();
    const Buffer validity = intersect_validity(rows.validity, skips_nulls_ ? keys.validity : Buffer(), rows.size);
    const std::uint8_t* valid = validity.as<std::uint8_t>();
    SelectionVector updated_groups(group_ids.size());
    std::size_t updated_count = 0;
    for (RowIndex row = 0; row < group_ids.size(); ++row) {
      if (row + kPrefetchRows < group_ids.size()) {
        __builtin_prefetch(&candidate_rows_[group_ids[row + kPrefetchRows]]);
        __builtin_prefetch(&selected_rows_[group_ids[row + kPrefetchRows]]);
      }
      if (valid && !valid[row]) continue;
      RowIndex& candidate = candidate_rows_[group_ids[row]];
      if (candidate == kNoRow) updated_groups[updated_count++] = group_ids[row];
      if (candidate == kNoRow || should_replace(row, keys, candidate)) candidate = row;
    }
    updated_groups.truncate(updated_count);
    const Vector selected_keys = rows_.finish().children->back();
    std::vector<RowIndex> new_rows;
    for (const RowIndex group : updated_groups) {
      const RowIndex row = std::exchange(candidate_rows_[group], kNoRow);
      if (selected_rows_[group] != kNoRow && !should_replace(row, selected_keys, selected_rows_[group])) continue;
      selected_rows_[group] = static_cast<RowIndex>(rows_.size() + new_rows.size());
      new_rows.push_back(row);
    }
    // None of the new rows is NULL, so their fields can be appended by column.
    rows_.append_rows(Vector::make_nested(rows.type, rows.size, {}, *rows.children), new_rows);
  }

  void compact_rows() {
    const Vector previous_rows = rows_.finish();
    TrackedVector<RowIndex> live_rows;
    for (RowIndex& row : selected_rows_) {
      if (row != kNoRow) live_rows.push_back(std::exchange(row, static_cast<RowIndex>(live_rows.size())));
    }
    rows_ = VectorBuilder(previous_rows.type);
    rows_.append_rows(previous_rows, live_rows);
  }

  static constexpr std::size_t kPrefetchRows = 16;

  VectorBuilder rows_;
  SelectionMode mode_;
  bool skips_nulls_;
  TrackedVector<RowIndex> selected_rows_;
  TrackedVector<RowIndex> candidate_rows_;
};

AggregateFunction bind_row_selection(CallSite& site, SelectionMode mode, bool skips_nulls) {
  StructType row;
  for (const ExprPtr& arg : site.args) row.add("", arg->type);
  return {site.name, site.type(0), true, site.args,
          [=] { return std::make_unique<RowSelectionAccumulator>(DataType::structOf(row.fields), mode, skips_nulls); }};
}

template <bool IsMax>
AggregateFunction bind_min_max(CallSite& site) {
  const DataType type = site.args.back()->type;
  site.require_orderable(type);
  if (site.args.size() > 1 || is_string_or_binary(type) || is_nested(type))
    return bind_row_selection(site, IsMax ? SelectionMode::Max : SelectionMode::Min, true);
  return visit_number(type, [&]<class T>(T) {
    using State = MinMax<T, IsMax>;
    return make_state_aggregate<State, T>(site, type, [](const State& state, VectorBuilder& out) {
      state.has_value ? out.append(state.best) : out.append_null();
    });
  });
}

template <bool IsAny>
AggregateFunction bind_boolean(CallSite& site) {
  site.coerce(0, BooleanType);
  return bind_min_max<IsAny>(site);
}

AggregateFunction bind_positional(CallSite& site, SelectionMode mode) {
  const bool skips_nulls =
      site.ignore_nulls || (site.args.size() == 2 && site.get_constant(1, BooleanType).at<bool>(0));
  site.args.resize(1);
  AggregateFunction function = bind_row_selection(site, mode, skips_nulls);
  if (skips_nulls) function.name += " ignoring nulls";
  return function;
}

}  // namespace

void register_min_max_first_last_aggregates(FunctionRegistry& registry) {
  registry.add_aggregate("min", 1, bind_min_max<false>);
  registry.add_aggregate("max", 1, bind_min_max<true>);
  registry.add_aggregate("min_by", 2, bind_min_max<false>);
  registry.add_aggregate("max_by", 2, bind_min_max<true>);
  registry.add_aggregate("min_by", 3, [](CallSite& site) { return bind_top_values(site, false); });
  registry.add_aggregate("max_by", 3, [](CallSite& site) { return bind_top_values(site, true); });
  registry.add_aggregate("bool_and every", 1, bind_boolean<false>);
  registry.add_aggregate("bool_or any some", 1, bind_boolean<true>);
  const auto add_positional = [&](std::string_view name, SelectionMode mode) {
    registry.add_aggregate(name, {1, 2}, [mode](CallSite& site) { return bind_positional(site, mode); })
        .set_label_formatter(
            [name](const std::vector<std::string>& args) { return std::string(name) + "(" + args[0] + ")"; });
  };
  for (const std::string_view name : {"first", "first_value", "any_value"}) add_positional(name, SelectionMode::First);
  for (const std::string_view name : {"last", "last_value"}) add_positional(name, SelectionMode::Last);
}

}  // namespace tenon
