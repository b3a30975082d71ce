#pragma once

#include "execution/join/join_plan.hpp"

// Builds the rows that a join emits outside of matching pairs, and bounds the size of its output batches.
namespace tenon {

/// Returns how many rows of `row_bytes` each fit in `max_batch_bytes`, from 1 to `batch_rows`.
std::size_t get_bounded_row_count(std::size_t row_bytes, std::size_t max_batch_bytes, std::size_t batch_rows);
/// Passes `batch`, unless it is empty, to `consume` in slices of about `max_batch_bytes` or less.
bool consume_bounded(Batch batch, std::size_t max_batch_bytes, BatchConsumer consume);

[[noreturn]] void throw_too_many_rows();

/// Returns the mask of rows to emit under `output_mode`, given the mask of matched rows.
Buffer compute_output_mask(JoinPlan::SideOutputMode output_mode, const Buffer& matched_mask, std::size_t row_count);
/// Returns the unpaired output of the probe rows `batch`. Not for SideOutputMode::Counted.
Batch make_probe_side_output(const JoinPlan& plan, const Batch& batch, const Buffer& matched_mask);
/// The same for any mode, from the match count of each row.
Batch make_probe_side_output(const JoinPlan& plan, const Batch& batch, const std::int64_t* match_counts);

/// Returns NULL probe columns followed by `build_columns`.
Batch pad_build_rows(const JoinPlan& plan, Batch build_columns);
/// Returns the count column of a match-count join for build rows.
Vector make_build_count_column(const JoinPlan& plan, std::span<const std::int64_t> match_counts);
/// Returns morsels over `row_count` build rows, where `make_output(begin, end)` returns the output of a subrange.
MorselSource make_build_side_source(const JoinPlan& plan, std::size_t row_count,
                                    std::function<Batch(std::size_t, std::size_t)> make_output,
                                    const Settings& settings);

}  // namespace tenon
