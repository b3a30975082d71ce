#include "vector/payload_size.hpp"

#include <algorithm>

namespace tenon {
namespace {

std::size_t count_string_bytes(const Vector& vector, IndexRange rows) {
  std::size_t byte_count = 0;
  if (vector.is_dictionary()) {
    const StringView* strings = vector.dictionary().data<StringView>();
    for (const RowIndex index : std::span(vector.data<RowIndex>() + rows.offset, rows.size))
      byte_count += strings[index].size();
  } else {
    for (const StringView& string : std::span(vector.data<StringView>() + rows.offset, rows.size))
      byte_count += string.size();
  }
  return byte_count;
}

std::size_t count_child_bytes(const Vector& parent, IndexRange child_rows) {
  std::size_t byte_count = 0;
  for (const Vector& child : *parent.children)
    byte_count += child_rows.size * get_byte_width(child.type) + count_payload_bytes(child, child_rows);
  return byte_count;
}

std::size_t count_entry_bytes(const Vector& collection, IndexRange rows) {
  std::size_t byte_count = 0;
  // The entries of consecutive rows are usually adjacent, and are then measured in one call.
  IndexRange run;
  for (RowIndex row = rows.offset; row < rows.end(); ++row) {
    if (collection.is_null(row)) continue;
    const IndexRange entries = collection.data<IndexRange>()[row];
    if (entries.offset == run.end()) {
      run.size += entries.size;
    } else {
      byte_count += count_child_bytes(collection, run);
      run = entries;
    }
  }
  return byte_count + count_child_bytes(collection, run);
}

std::size_t count_physical_payload_bytes(const Vector& vector, IndexRange rows) {
  if (is_stored_as_string(vector.type)) return count_string_bytes(vector, rows);
  return vector.type == TypeId::Struct ? count_child_bytes(vector, rows) : count_entry_bytes(vector, rows);
}

/// Returns at least the payload of `column`. For a small dictionary it does not read the rows.
std::size_t bound_payload_bytes(const Vector& column) {
  if (!column.is_dictionary() || !has_payload(column.type) || column.dictionary().size >= column.size)
    return count_payload_bytes(column, {.size = static_cast<RowIndex>(column.size)});
  const std::span strings(column.dictionary().data<StringView>(), column.dictionary().size);
  return std::ranges::max(strings, {}, &StringView::size).size() * column.size;
}

}  // namespace

std::size_t count_payload_bytes(const Vector& vector, IndexRange rows) {
  if (rows.size == 0 || !has_payload(vector.type)) return 0;
  if (vector.is_constant()) return rows.size * count_physical_payload_bytes(vector, {.size = 1});
  return count_physical_payload_bytes(vector, rows);
}

bool consume_within_bytes(Batch batch, std::span<const std::size_t> column_indices, std::size_t max_bytes,
                          absl::FunctionRef<bool(Batch)> consume) {
  std::size_t total_bytes = 0;
  for (const std::size_t index : column_indices) total_bytes += bound_payload_bytes(batch.columns[index]);
  if (total_bytes <= max_bytes || batch.row_count == 1) return consume(std::move(batch));

  RowIndex start = 0;
  std::size_t slice_bytes = 0;
  for (RowIndex row = 0; row < batch.row_count; ++row) {
    std::size_t row_bytes = 0;
    for (const std::size_t index : column_indices)
      row_bytes += count_payload_bytes(batch.columns[index], {.offset = row, .size = 1});
    if (row > start && slice_bytes + row_bytes > max_bytes) {
      if (!consume(batch.slice(start, row - start))) return false;
      start = row;
      slice_bytes = 0;
    }
    slice_bytes += row_bytes;
  }
  return consume(batch.slice(start, batch.row_count - start));
}

}  // namespace tenon
