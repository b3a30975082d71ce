#include "formats/parquet/shredding.hpp"

#include "common/simd_dispatch.hpp"
#include "formats/parquet/variant_shredding_schema.hpp"
#include "vector/gather.hpp"
#include "vector/variant/variant_parts.hpp"

namespace tenon {
namespace {

/// The levels of each entry of a nested column. Immutable, since sibling fields share the buffers.
struct LevelState {
  /// kNoRow if an ancestor is NULL or empty.
  SelectionVector rows;
  TypedBuffer<std::uint8_t> definition_levels;
  TypedBuffer<std::uint8_t> repetition_levels;
};

LevelState apply_validity(const Vector& values, const LevelState& levels) {
  const std::size_t size = levels.rows.size();
  LevelState result{levels.rows, TypedBuffer<std::uint8_t>(size), levels.repetition_levels};
  if (values.validity) {
    result.rows = SelectionVector(size);
    std::ranges::transform(levels.rows, result.rows.begin(), [valid = values.valid()](RowIndex row) {
      return row != kNoRow && valid[row] ? row : kNoRow;
    });
  }
  transform_all(
      result.definition_levels.data(), size, [](std::uint8_t level, RowIndex row) { return level + (row != kNoRow); },
      levels.definition_levels.data(), result.rows.data());
  return result;
}

/// Returns levels with one entry for each element, and one for each empty or NULL array or map.
LevelState expand_entries(const Vector& collection, const LevelState& levels, std::uint8_t depth) {
  const TypedBuffer<IndexRange> spans(levels.rows.size());
  std::size_t size = 0;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    spans[i] = levels.rows[i] == kNoRow ? IndexRange{} : collection.data<IndexRange>()[levels.rows[i]];
    size += std::max<RowIndex>(spans[i].size, 1);
  }
  check_row_count(size);
  LevelState entries{SelectionVector(size), TypedBuffer<std::uint8_t>(size), TypedBuffer<std::uint8_t>(size, depth)};
  RowIndex* __restrict rows = entries.rows.data();
  std::uint8_t* __restrict definition_levels = entries.definition_levels.data();
  // A full step may overrun into the next entries or the padding, which avoids a branch for short arrays.
  constexpr RowIndex kStep = 8;
  for (std::size_t i = 0, next = 0; i < spans.size(); next += std::max<RowIndex>(spans[i++].size, 1)) {
    const IndexRange span = spans[i];
    const RowIndex first = span.size == 0 ? kNoRow : span.offset;
    const auto definition = static_cast<std::uint8_t>(levels.definition_levels[i] + (span.size > 0));
    RowIndex written_count = 0;
    do {
      for (RowIndex step = 0; step < kStep; ++step) rows[next + written_count + step] = first + written_count + step;
      std::fill_n(definition_levels + next + written_count, kStep, definition);
    } while ((written_count += kStep) < span.size);
    entries.repetition_levels[next] = levels.repetition_levels[i];
  }
  return entries;
}

void shred_recursively(const Vector& values, LevelState levels, bool is_optional, std::uint8_t depth,
                       std::vector<LeafSlice>& leaves) {
  if (is_optional) levels = apply_validity(values, levels);
  if (values.type == TypeId::Variant) {
    const Vector parts = split_variants(values);
    for (const Vector& part : *parts.children) shred_recursively(part, levels, /*is_optional=*/false, depth, leaves);
    return;
  }
  if (!is_nested(values.type)) {
    leaves.push_back({.values = flatten(take_or_null(values, levels.rows)),
                      .definition_levels = levels.definition_levels.buffer(),
                      .repetition_levels = levels.repetition_levels.buffer()});
    return;
  }
  if (values.type != TypeId::Struct) levels = expand_entries(values, levels, ++depth);
  for (std::size_t i = 0; i < values.children->size(); ++i)
    shred_recursively(values.child(i), levels, !is_required_parquet_field(values.type, i), depth, leaves);
}

}  // namespace

std::vector<LeafSlice> shred_column(const Vector& column) {
  std::vector<LeafSlice> leaves;
  if (is_nested(column.type) || column.type == TypeId::Variant) {
    const TypedBuffer<std::uint8_t> zeros(column.size, 0);
    shred_recursively(flatten(column), {make_row_sequence(column.size), zeros, zeros}, true, 0, leaves);
  } else {
    leaves.push_back({.values = column.is_constant() && !column.is_null(0) ? flatten(column) : column});
  }
  for (LeafSlice& leaf : leaves) leaf.row_count = column.size;
  return leaves;
}

}  // namespace tenon
