#include "functions/aggregate/top_values.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "vector/batch_serializer.hpp"
#include "vector/compare.hpp"

namespace tenon {
namespace {

/// Buffers the rows whose key precedes their group's kth key so far, and drops the others whenever the buffer has
/// doubled. Of rows with equal keys, the earlier one is first.
class TopValuesAccumulator final : public Accumulator {
 public:
  /// `row_type` is a struct of the value and the key.
  TopValuesAccumulator(const DataType& row_type, std::size_t max_count, bool is_max)
      : rows_(row_type), max_count_(max_count), is_max_(is_max) {}

  void resize(std::size_t group_count) override { last_rows_.resize(group_count, kNoRow); }

  void update(Vectors args, RowIndices group_ids) override {
    add_rows(Vector::make_nested(rows_.type(), group_ids.size(), {}, {args.begin(), args.end()}),
             make_row_sequence(group_ids.size()), group_ids);
  }

  Vector take_state() override {
    compact_rows();
    return group_into_arrays(rows_.finish(), group_ids_, last_rows_.size());
  }

  void merge(const Vector& state, RowIndices group_ids) override {
    const CollectionEntries entries = get_collection_entries(flatten(state));
    for (RowIndex& parent : entries.parent_rows) parent = group_ids[parent];
    add_rows(state.child(0), entries.child_indices, entries.parent_rows);
  }

  Vector finalize() override {
    compact_rows();
    Vector arrays = group_into_arrays(rows_.finish().child(0), group_ids_, last_rows_.size());
    const TypedBuffer<std::uint8_t> validity(arrays.size);
    for (std::size_t group = 0; group < arrays.size; ++group) validity[group] = arrays.at<IndexRange>(group).size > 0;
    arrays.validity = validity.buffer();
    return arrays.reinterpret_type(DataType::array(rows_.type().child(0)));
  }

  std::size_t estimate_byte_count() const override {
    return estimate_byte_size(Batch{rows_.size(), {rows_.finish()}}) +
           (group_ids_.size() + last_rows_.size()) * sizeof(RowIndex);
  }

 private:
  /// Calls `visit(precedes)`, where `precedes(i, j)` tells whether the key `left[i]` is strictly before `right[j]`.
  template <class Visit>
  void visit_order(const Vector& left, const Vector& right, Visit visit) const {
    if (is_nested(left.type)) {
      return visit([&](RowIndex i, RowIndex j) { return compare_values(left, i, right, j) * (is_max_ ? -1 : 1) < 0; });
    }
    visit_scalar(left.type, [&]<class T>(T) {
      visit([left_keys = left.data<T>(), right_keys = right.data<T>(), is_max = is_max_](RowIndex i, RowIndex j) {
        return is_max ? is_less(right_keys[j], left_keys[i]) : is_less(left_keys[i], right_keys[j]);
      });
    });
  }

  /// The row `indices[i]` of `rows` belongs to the group `group_ids[i]`.
  void add_rows(const Vector& rows, RowIndices indices, RowIndices group_ids) {
    constexpr std::size_t kMinCompactedRowCount = 1024;
    const Vector& keys = rows.child(1);
    TrackedVector<RowIndex> new_rows;
    visit_order(keys, rows_.finish().child(1), [&](auto precedes) {
      for (std::size_t i = 0; i < indices.size(); ++i) {
        const RowIndex last_row = last_rows_[group_ids[i]];
        if (keys.is_null(indices[i]) || (last_row != kNoRow && !precedes(indices[i], last_row))) continue;
        new_rows.push_back(indices[i]);
        group_ids_.push_back(group_ids[i]);
      }
    });
    rows_.append_rows(rows, new_rows);
    if (rows_.size() > 2 * compacted_row_count_ + last_rows_.size() + kMinCompactedRowCount) compact_rows();
  }

  /// Keeps the first rows of each group, sorted by group and key.
  void compact_rows() {
    const Vector rows = rows_.finish();
    const RowBuckets buckets = bucket_rows(group_ids_, last_rows_.size());
    TrackedVector<RowIndex> live_rows;
    group_ids_.clear();
    visit_order(rows.child(1), rows.child(1), [&](auto precedes) {
      for (RowIndex group = 0; group < last_rows_.size(); ++group) {
        const std::span group_rows =
            std::span(buckets.rows).subspan(buckets.ranges[group].offset, buckets.ranges[group].size);
        const std::span first_rows = group_rows.first(std::min(group_rows.size(), max_count_));
        std::partial_sort(group_rows.begin(), first_rows.end(), group_rows.end(),
                          [&](RowIndex i, RowIndex j) { return i < j ? !precedes(j, i) : precedes(i, j); });
        live_rows.append_range(first_rows);
        group_ids_.resize(live_rows.size(), group);
        if (first_rows.size() == max_count_) last_rows_[group] = static_cast<RowIndex>(live_rows.size() - 1);
      }
    });
    rows_ = VectorBuilder(rows.type);
    rows_.append_rows(rows, live_rows);
    compacted_row_count_ = live_rows.size();
  }

  VectorBuilder rows_;
  std::size_t max_count_;
  bool is_max_;
  /// For each of `rows_`, its group.
  TrackedVector<RowIndex> group_ids_;
  /// For each group, its kth row at the last compaction, or kNoRow if it had fewer.
  TrackedVector<RowIndex> last_rows_;
  std::size_t compacted_row_count_ = 0;
};

}  // namespace

AggregateFunction bind_top_values(CallSite& site, bool is_max) {
  constexpr std::int32_t kMaxCount = 100'000;
  const auto count = site.get_constant(2, IntegerType).at<std::int32_t>(0);
  site.require_orderable(site.type(1));
  if (count < 1 || count > kMaxCount)
    site.throw_invalid_arguments("VALUE_OUT_OF_RANGE",
                                 fmt::format("`k` must be from 1 to {}, but is {}", kMaxCount, count));
  const DataType row_type = DataType::structOf({{"value", site.type(0)}, {"key", site.type(1)}});
  // The name distinguishes calls that differ in k.
  return {
      fmt::format("{} {}", site.name, count), DataType::array(site.type(0)), true, {site.args[0], site.args[1]}, [=] {
        return std::make_unique<TopValuesAccumulator>(row_type, static_cast<std::size_t>(count), is_max);
      }};
}

}  // namespace tenon
