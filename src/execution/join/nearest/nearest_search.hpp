#pragma once

#include "execution/join/non_equi_join_index.hpp"
#include "physical/join_distance.hpp"

// The search structures of a nearest join. They only exclude build rows. The join evaluates its ranking for the
// candidates that remain, so its result does not depend on the search.
namespace tenon {

/// Receives at most one call for each probe row. A row that gets none has no match.
class CandidateSink {
 public:
  virtual ~CandidateSink() = default;

  /// `positions` are distinct, and include the build rows that rank first for `row`.
  virtual void add_candidates(RowIndex row, RowIndices positions) = 0;
  /// The search cannot exclude any build row of the run of `row`.
  virtual void add_run(RowIndex row) = 0;
};

class NearestSearch {
 public:
  virtual ~NearestSearch() = default;

  /// `coordinates` has the flat coordinates of the probe rows, and `runs` their runs, with sizes.
  virtual void search(const Batch& coordinates, const Matches& runs, CandidateSink& sink) const = 0;
};

struct NearestSearchSpec {
  const physical::JoinDistance& distance;
  /// How many of the first build rows in rank order must be among a row's candidates.
  std::size_t match_count;
  /// NaN is the greatest number, so it ranks first in a join by similarity.
  bool is_nan_first;
};

// sorted_search.cpp
std::unique_ptr<NearestSearch> make_sorted_search(const NearestSearchSpec& spec, const ResidualSpec& residual_spec,
                                                  const JoinTable& table, const Settings& settings);
// kd_tree.cpp
/// `points` has the flat coordinates of all build rows.
std::unique_ptr<NearestSearch> make_kd_tree(const NearestSearchSpec& spec, const Batch& points,
                                            const Settings& settings);
// vector_search.cpp
/// Returns null if a copy of `vectors` does not fit in memory.
std::unique_ptr<NearestSearch> make_vector_search(const NearestSearchSpec& spec, const Vector& vectors,
                                                  const Settings& settings);

}  // namespace tenon
