#include "execution/join/join_output.hpp"

#include "common/errors.hpp"
#include "runtime/memory_reservation.hpp"
#include "runtime/parallel.hpp"
#include "vector/batch_serializer.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

using SideOutputMode = JoinPlan::SideOutputMode;

/// The counts of right rows are complemented, which tells them from those of left rows.
Vector make_count_column(std::span<const std::int64_t> match_counts, bool is_left) {
  const TypedBuffer<std::int64_t> values(match_counts.size());
  std::ranges::transform(match_counts, values.data(),
                         [is_left](std::int64_t count) { return is_left ? count : ~count; });
  return Vector::make_flat(LongType, values);
}

}  // namespace

std::size_t get_bounded_row_count(std::size_t row_bytes, std::size_t max_batch_bytes, std::size_t batch_rows) {
  return row_bytes * batch_rows <= max_batch_bytes ? batch_rows : std::max<std::size_t>(max_batch_bytes / row_bytes, 1);
}

bool consume_bounded(Batch batch, std::size_t max_batch_bytes, BatchConsumer consume) {
  if (batch.row_count == 0) return true;
  const std::size_t byte_count = estimate_byte_size(batch);
  if (byte_count <= max_batch_bytes) return consume(std::move(batch));
  const std::size_t rows_per_slice = ceil_div(batch.row_count, ceil_div(byte_count, max_batch_bytes));
  return consume_in_slices(std::move(batch), rows_per_slice, consume);
}

void throw_too_many_rows() {
  throw_error("SCALAR_SUBQUERY_TOO_MANY_ROWS", "A scalar subquery returned more than one row.");
}

Buffer compute_output_mask(SideOutputMode output_mode, const Buffer& matched_mask, std::size_t row_count) {
  if (output_mode == SideOutputMode::Marked || output_mode == SideOutputMode::Counted)
    return TypedBuffer<std::uint8_t>(row_count, 1).buffer();
  if (output_mode == SideOutputMode::Matched) return matched_mask;
  const TypedBuffer<std::uint8_t> unmatched_mask(row_count);
  std::transform(matched_mask.as<std::uint8_t>(), matched_mask.as<std::uint8_t>() + row_count, unmatched_mask.data(),
                 [](std::uint8_t is_matched) { return is_matched ^ 1; });
  return unmatched_mask.buffer();
}

Batch make_probe_side_output(const JoinPlan& plan, const Batch& batch, const Buffer& matched_mask) {
  const Buffer output_mask = compute_output_mask(plan.probe_output_mode, matched_mask, batch.row_count);
  Batch result =
      filter_batch(plan.probe_output.apply(batch), mask_to_indices(output_mask.as<std::uint8_t>(), batch.row_count),
                   output_mask.as<std::uint8_t>());
  for (const std::size_t column : plan.build_output_columns)
    result.columns.push_back(Vector::make_null(plan.table_spec.types[column], result.row_count));
  if (plan.probe_output_mode == SideOutputMode::Marked)
    result.columns.push_back({.type = BooleanType, .size = batch.row_count, .values = matched_mask});
  return result;
}

Batch make_probe_side_output(const JoinPlan& plan, const Batch& batch, const std::int64_t* match_counts) {
  const std::span counts(match_counts, batch.row_count);
  if (plan.requires_single_match && std::ranges::max(counts) > 1) throw_too_many_rows();
  const TypedBuffer<bool> matched_mask(batch.row_count);
  std::ranges::transform(counts, matched_mask.data(), [](std::int64_t count) { return count > 0; });
  Batch result = make_probe_side_output(plan, batch, matched_mask.buffer());
  if (plan.probe_output_mode == SideOutputMode::Counted)
    result.columns.push_back(make_count_column(counts, !plan.build_left));
  return result;
}

Batch pad_build_rows(const JoinPlan& plan, Batch build_columns) {
  Batch result{build_columns.row_count};
  for (const DataType& type : plan.probe_output_types)
    result.columns.push_back(Vector::make_null(type, result.row_count));
  std::ranges::move(build_columns.columns, std::back_inserter(result.columns));
  return result;
}

Vector make_build_count_column(const JoinPlan& plan, std::span<const std::int64_t> match_counts) {
  return make_count_column(match_counts, plan.build_left);
}

MorselSource make_build_side_source(const JoinPlan& plan, std::size_t row_count,
                                    std::function<Batch(std::size_t, std::size_t)> make_output,
                                    const Settings& settings) {
  const std::size_t max_batch_bytes = get_max_batch_bytes(settings);
  std::size_t fixed_row_bytes = 0;
  for (const std::size_t column : plan.build_output_columns)
    fixed_row_bytes += get_byte_width(plan.table_spec.types[column]);
  MorselSource source = make_range_morsels(
      row_count, get_bounded_row_count(fixed_row_bytes, max_batch_bytes, settings.batch_rows), std::move(make_output));
  source.read = [max_batch_bytes, read = std::move(source.read)](std::size_t morsel, BatchConsumer consume) {
    read(morsel, [&](Batch batch) { return consume_bounded(std::move(batch), max_batch_bytes, consume); });
  };
  return source;
}

}  // namespace tenon
