#include <algorithm>
#include <cmath>

#include "execution/join/nearest/nearest_search.hpp"
#include "execution/join/order_preserving_keys.hpp"
#include "vector/compare.hpp"

namespace tenon {
namespace {

/// The nearest values are adjacent to the probe value's insertion point among the sorted build values.
class SortedSearch final : public NearestSearch {
 public:
  SortedSearch(const NearestSearchSpec& spec, const ResidualSpec& residual_spec, const JoinTable& table,
               const Settings& settings)
      : match_count_(static_cast<RowIndex>(spec.match_count)),
        max_distance_(spec.distance.max_distance),
        is_floating_(is_floating(spec.distance.build_coordinates[0]->type)),
        is_nan_first_(spec.is_nan_first),
        sorted_(spec.distance.build_coordinates[0], residual_spec, table, settings),
        keys_(sorted_.searchable_runs.keys().data()) {}

  void search(const Batch& coordinates, const Matches& key_runs, CandidateSink& sink) const override {
    const Vector& values = coordinates.columns[0];
    const Matches runs = sorted_.exclude_null_rows(key_runs);
    const TypedBuffer<std::int64_t> probe_keys = sorted_.encoder.encode(values);
    const SelectionVector insertion_points = sorted_.searchable_runs.search(runs, probe_keys, /*skips_equal=*/false);
    const SelectionVector candidates(2 * std::min<std::size_t>(match_count_, sorted_.rows.size()));
    for (RowIndex row = 0; row < values.size; ++row) {
      if (const std::size_t next_row = row + kLookaheadRowCount;
          next_row < values.size && runs.first[next_row] != kNoRow) {
        __builtin_prefetch(keys_ + insertion_points[next_row]);
        __builtin_prefetch(sorted_.rows.data() + insertion_points[next_row]);
      }
      if (runs.first[row] == kNoRow || values.is_null(row)) continue;
      const IndexRange run{runs.first[row], runs.sizes[row]};
      if (is_monotonic(probe_keys[row], run)) {
        sink.add_candidates(row, {candidates.data(), copy_neighbors(run, insertion_points[row], candidates.data())});
      } else {
        sink.add_run(row);
      }
    }
  }

 private:
  static constexpr std::size_t kLookaheadRowCount = 16;

  /// Whether the ranking follows the distance from `probe_key` throughout `run`.
  bool is_monotonic(std::int64_t probe_key, IndexRange run) const {
    const std::int64_t last_key = keys_[run.end() - 1];
    if (is_floating_) {
      return std::isfinite(from_ordered_integer<double>(probe_key)) &&
             !(is_nan_first_ && std::isnan(from_ordered_integer<double>(last_key)));
    }
    const auto get_distance = [probe_key](std::int64_t key) {
      return static_cast<double>(static_cast<std::uint64_t>(std::max(key, probe_key)) -
                                 static_cast<std::uint64_t>(std::min(key, probe_key)));
    };
    return std::max(get_distance(keys_[run.offset]), get_distance(last_key)) <= max_distance_;
  }

  /// Copies the positions of up to `match_count_` rows on each side of `insertion_point`, and returns their count.
  std::size_t copy_neighbors(IndexRange run, RowIndex insertion_point, RowIndex* out) const {
    RowIndex begin = insertion_point - std::min(match_count_, insertion_point - run.offset);
    const RowIndex end = insertion_point + std::min(match_count_, run.end() - insertion_point);
    std::size_t count = 0;
    // Of rows with equal values, the first ones rank first.
    if (begin > run.offset && keys_[begin - 1] == keys_[begin]) {
      const std::int64_t key = keys_[begin];
      auto equal_index = static_cast<std::size_t>(std::lower_bound(keys_ + run.offset, keys_ + begin, key) - keys_);
      for (; begin < insertion_point && keys_[begin] == key; ++begin) out[count++] = sorted_.rows[equal_index++];
    }
    for (; begin < end; ++begin) out[count++] = sorted_.rows[begin];
    return count;
  }

  RowIndex match_count_;
  double max_distance_;
  bool is_floating_;
  bool is_nan_first_;
  SortedBuildRuns sorted_;
  const std::int64_t* keys_;
};

}  // namespace

std::unique_ptr<NearestSearch> make_sorted_search(const NearestSearchSpec& spec, const ResidualSpec& residual_spec,
                                                  const JoinTable& table, const Settings& settings) {
  return std::make_unique<SortedSearch>(spec, residual_spec, table, settings);
}

}  // namespace tenon
