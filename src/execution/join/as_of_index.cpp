#include "execution/join/bounds.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// Index for as-of joins, with the rules of pandas' merge_asof: among right rows with equal times, a backward search
/// returns the last one first and a forward search the first one. Backward wins when distances are equal.
class AsOfIndex : public NonEquiJoinIndex {
 public:
  AsOfIndex(const physical::AsOfIndex& index, const Exprs& residual_conditions, const ResidualSpec& sides,
            const JoinTable& table, const Settings& settings)
      : as_of_(index.as_of),
        probe_time_(as_of_.left_time, sides.probe_layout),
        bounds_(bind_bounds(index.bounds, sides.probe_layout)),
        sorted_runs_(as_of_.right_time, sides, table, settings),
        residual_(sides.bind_predicate(residual_conditions)) {}

  void find_candidates(const Batch& probe, Candidates& candidates) const override {
    const PositionRanges lower_ranges(sorted_runs_.exclude_null_rows(candidates));
    lower_ranges.apply_bounds(bounds_, sorted_runs_, probe);
    const Vector times = flatten(probe_time_.evaluate(probe));
    lower_ranges.clear_null_rows(times);
    const TypedBuffer<std::int64_t> encoded_times = sorted_runs_.encoder.encode(times);
    const auto search_times = [&](bool skips_equal) {
      return sorted_runs_.searchable_runs.search(lower_ranges.runs, encoded_times, skips_equal,
                                                 sorted_runs_.is_identity_order ? nullptr : sorted_runs_.rows.data());
    };

    if (as_of_.direction != AsOfDirection::Nearest) {
      const bool is_forward = as_of_.direction == AsOfDirection::Forward;
      lower_ranges.clamp_to(search_times(is_forward != as_of_.allows_equal), is_forward);
      if (residual_.empty()) return void(candidates = {{get_boundary_rows(lower_ranges, is_forward)}, {}, &residual_});
      const auto fetch_candidates = [this, is_forward](RowIndex, RowIndex& first, RowIndex& size, RowIndex* out,
                                                       std::size_t) {
        --size;
        *out = sorted_runs_.rows[is_forward ? first++ : first + size];
        return 1;
      };
      candidates = {lower_ranges.to_matches(), fetch_candidates, &residual_};
      return;
    }

    // Two cursors move outward from the probe time: down through `lower_ranges` and up through `upper_ranges`.
    const PositionRanges upper_ranges(lower_ranges.to_matches());
    const SelectionVector upper_bounds = search_times(true);
    upper_ranges.clamp_to(upper_bounds, true);
    lower_ranges.clamp_to(as_of_.allows_equal ? upper_bounds : search_times(false), false);
    const auto fetch_candidates = [this, times, backward_ranges = lower_ranges.to_matches(),
                                   forward_ranges = upper_ranges.to_matches()](RowIndex row, RowIndex&, RowIndex& size,
                                                                               RowIndex* out, std::size_t) {
      const std::int64_t* sorted_times = sorted_runs_.searchable_runs.keys().data();
      const bool takes_backward =
          forward_ranges.sizes[row] == 0 ||
          (backward_ranges.sizes[row] > 0 &&
           sorted_runs_.encoder.is_nearer_to_lower(
               times, row, sorted_times[backward_ranges.first[row] + backward_ranges.sizes[row] - 1],
               sorted_times[forward_ranges.first[row]]));
      --(takes_backward ? backward_ranges : forward_ranges).sizes[row];
      *out = sorted_runs_.rows[takes_backward ? backward_ranges.first[row] + backward_ranges.sizes[row]
                                              : forward_ranges.first[row]++];
      --size;
      return 1;
    };
    candidates = {lower_ranges.to_matches(), fetch_candidates, &residual_};
    const Matches forward_ranges = upper_ranges.to_matches();
    for (std::size_t row = 0; row < probe.row_count; ++row)
      candidates.first[row] = (candidates.sizes[row] += forward_ranges.sizes[row]) > 0 ? 0 : kNoRow;
    if (residual_.empty()) select_nearest(candidates, fetch_candidates);
  }

 private:
  /// Returns the build row at the first position of each range if `is_first`, and otherwise at the last.
  SelectionVector get_boundary_rows(const PositionRanges& ranges, bool is_first) const {
    const SelectionVector rows(ranges.first.size());
    std::transform(ranges.first.begin(), ranges.first.end(), ranges.end.begin(), rows.begin(),
                   [is_first](RowIndex first, RowIndex end) {
                     return first >= end ? kNoRow : is_first ? first : end - 1;
                   });
    for (RowIndex& row : std::span(rows).first(sorted_runs_.is_identity_order ? 0 : rows.size()))
      row = row == kNoRow ? row : sorted_runs_.rows[row];
    return rows;
  }

  template <class FetchCandidates>
  static void select_nearest(Candidates& candidates, FetchCandidates fetch_candidates) {
    for (RowIndex row = 0; row < candidates.first.size(); ++row) {
      RowIndex nearest_row = kNoRow;
      if (candidates.first[row] != kNoRow)
        fetch_candidates(row, candidates.first[row], candidates.sizes[row], &nearest_row, 1);
      candidates.first[row] = nearest_row;
    }
    candidates.sizes = {};
    candidates.fetch_candidates = nullptr;
  }

  plan::AsOf as_of_;
  BoundExpr probe_time_;
  std::vector<Bound> bounds_;
  SortedBuildRuns sorted_runs_;
  Predicate residual_;
};

}  // namespace

JoinIndexSpec bind_as_of_index(const physical::AsOfIndex& index, const Exprs& remaining_conditions,
                               const ResidualSpec& residual_spec) {
  const auto build = [=](const JoinTable& table, const Settings& settings) {
    return std::make_unique<AsOfIndex>(index, remaining_conditions, residual_spec, table, settings);
  };
  return {.run_divisor = SIZE_MAX,
          .bytes_per_row = estimate_sorted_bytes_per_row(index.as_of.right_time->type),
          .build = build};
}

}  // namespace tenon
