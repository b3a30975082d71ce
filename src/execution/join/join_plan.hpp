#pragma once

#include "execution/join/non_equi_join_index.hpp"

namespace tenon {

/// A physical join with its expressions bound to the layouts of its inputs. Immutable.
struct JoinPlan {
  /// Which rows of one side are emitted outside of matching pairs.
  enum class SideOutputMode : std::uint8_t { None, Unmatched, Matched, Marked, Counted };

  JoinPlan(const physical::Join& node, const Layout& probe, const Layout& build);

  bool needs_every_probe_row() const {
    return probe_output_mode != SideOutputMode::None && probe_output_mode != SideOutputMode::Matched;
  }

  bool build_left;
  bool emits_pairs;
  bool requires_single_match;
  SideOutputMode probe_output_mode;
  SideOutputMode build_output_mode;

  /// The columns of the build batches, and the layout of the table built from them.
  Exprs build_values;
  JoinTable::Spec table_spec;
  Exprs probe_keys;
  Projection probe_key_projection;
  /// Conditions that reference only the probe row.
  Predicate probe_conditions;

  /// The conditions that are neither equality keys nor probe-only.
  ResidualSpec residual_spec;
  Projection residual_probe_projection;
  Predicate residual;
  std::optional<JoinIndexSpec> index_spec;
  /// The join is an as-of or a nearest join, whose index is required for the result.
  bool ranks_matches;
  std::optional<plan::AsOf> as_of;
  Predicate tolerance;

  /// The output probe columns, then the output build columns, then any mark or count column.
  Layout output;
  Projection probe_output;
  std::vector<DataType> probe_output_types;
  std::vector<std::size_t> build_output_columns;
};

using JoinPlanPtr = std::shared_ptr<const JoinPlan>;

}  // namespace tenon
