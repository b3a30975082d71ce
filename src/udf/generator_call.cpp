#include "udf/generator_call.hpp"

#include <algorithm>
#include <ranges>

#include "common/errors.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

Batch slice_columns(const Batch& rows, std::size_t offset, std::size_t count) {
  return {rows.row_count, std::span(rows.columns).subspan(offset, count) | std::ranges::to<std::vector>()};
}

}  // namespace

bool GeneratorCall::push(const Batch& rows, bool is_last, BatchConsumer consume) {
  Batch arguments = slice_columns(rows, 0, layout_.argument_count);
  if (layout_.key_count > 0)
    arguments.columns.push_back(mark_partition_starts(slice_columns(rows, layout_.argument_count, layout_.key_count)));
  // The rows of `terminate` belong to the last input row, so an empty batch does not replace its predecessor.
  if (rows.row_count > 0 || forwarded_.row_count == 0) {
    const std::size_t first_forwarded = layout_.argument_count + layout_.key_count;
    forwarded_ = slice_columns(rows, first_forwarded, rows.columns.size() - first_forwarded);
  }
  return exchange_.push(arguments, is_last, [&](Batch output) { return forward_output(std::move(output), consume); });
}

Vector GeneratorCall::mark_partition_starts(const Batch& keys) {
  const TypedBuffer<std::uint8_t> marks(keys.row_count, 1);
  if (keys.row_count == 0) return Vector::make_flat(BooleanType, marks);
  marks[0] = last_keys_.row_count > 0;
  for (std::size_t i = 0; i < keys.columns.size(); ++i) {
    const Vector key = flatten(keys.columns[i]);
    if (marks[0]) marks[0] = compare_values(key, 0, last_keys_.columns[i], 0) == 0;
    mask_equal_rows(key.slice(1, key.size - 1), key.slice(0, key.size - 1), marks.data() + 1);
  }
  for (std::uint8_t& mark : marks) mark ^= 1U;
  last_keys_ = keys.slice(keys.row_count - 1, 1);
  return Vector::make_flat(BooleanType, marks);
}

bool GeneratorCall::forward_output(Batch output, BatchConsumer consume) const {
  const Vector indices = flatten(output.columns.back());
  output.columns.pop_back();
  if (forwarded_.columns.empty()) return consume(std::move(output));
  const RowIndices rows(indices.data<RowIndex>(), indices.size);
  if (std::ranges::any_of(rows, [&](RowIndex row) { return row >= forwarded_.row_count; }))
    throw_error("WORKER_FAILED", "A worker returned a row that belongs to no input row.");
  output.columns.append_range(take(forwarded_, rows).columns);
  return consume(std::move(output));
}

}  // namespace tenon
