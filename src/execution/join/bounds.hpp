#pragma once

#include "execution/join/order_preserving_keys.hpp"

namespace tenon {

/// A physical::JoinBound whose `probe_value` is bound to the probe layout.
struct Bound {
  Bound(const physical::JoinBound& bound, const Layout& probe_layout)
      : build_value(bound.build_value),
        probe_value(bound.probe_value, probe_layout),
        is_lower(bound.is_lower),
        is_strict(bound.is_strict) {}

  ExprPtr build_value;
  BoundExpr probe_value;
  bool is_lower;
  bool is_strict;
};

inline std::vector<Bound> bind_bounds(std::span<const physical::JoinBound> bounds, const Layout& probe_layout) {
  std::vector<Bound> result;
  for (const physical::JoinBound& bound : bounds) result.emplace_back(bound, probe_layout);
  return result;
}

/// For each probe row, the positions [first, end). A range is empty unless `first` < `end`.
struct PositionRanges {
  explicit PositionRanges(const Matches& matches) : runs(matches), first(matches.first.size()), end(first.size()) {
    std::ranges::copy(runs.first, first.begin());
    std::ranges::transform(runs.first, runs.sizes, end.begin(), std::plus());
  }

  void clear_null_rows(const Vector& values) const {
    for (std::size_t row = 0; values.validity && row < first.size(); ++row)
      end[row] = values.is_null(row) ? 0 : end[row];
  }

  void clamp_to(const SelectionVector& positions, bool is_lower_bound) const {
    const SelectionVector& boundaries = is_lower_bound ? first : end;
    std::transform(boundaries.begin(), boundaries.end(), positions.begin(), boundaries.begin(),
                   [is_lower_bound](RowIndex current, RowIndex position) {
                     return is_lower_bound ? std::max(current, position) : std::min(current, position);
                   });
  }

  void apply_bounds(std::span<const Bound> bounds, const SortedBuildRuns& sorted_runs, const Batch& probe) const {
    for (const Bound& bound : bounds) {
      const Vector values = bound.probe_value.evaluate(probe);
      clamp_to(sorted_runs.searchable_runs.search(runs, sorted_runs.encoder.encode(values),
                                                  bound.is_lower == bound.is_strict),
               bound.is_lower);
      clear_null_rows(values);
    }
  }

  Matches to_matches() const {
    Matches result{SelectionVector(first.size()), SelectionVector(first.size())};
    for (std::size_t row = 0; row < first.size(); ++row) {
      result.sizes[row] = end[row] - std::min(first[row], end[row]);
      result.first[row] = result.sizes[row] > 0 ? first[row] : kNoRow;
    }
    return result;
  }

  Matches runs;
  SelectionVector first;
  SelectionVector end;
};

}  // namespace tenon
