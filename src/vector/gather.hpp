#pragma once

#include "vector/vector.hpp"

namespace tenon {

Vector flatten(const Vector& vector);

/// Returns the rows at the indices `rows`, in that order. Constant and dictionary encodings are preserved.
Vector take(const Vector& vector, RowIndices rows);
Batch take(const Batch& batch, RowIndices rows);
/// Like take, for ascending `rows`. It is faster if `mask` is the mask that mask_to_indices converted to `rows`.
Batch filter_batch(const Batch& batch, RowIndices rows, const std::uint8_t* mask = nullptr);
/// Like take, but kNoRow yields NULL.
Vector take_or_null(const Vector& vector, RowIndices rows);

/// Returns one flat vector. String bytes are not copied.
Vector concat(const DataType& type, std::span<const Vector> vectors);
Vector concat_column(const DataType& type, std::span<const Batch> batches, std::size_t column_index);
/// `batches` must not be empty.
Batch concat(std::span<const Batch> batches);

/// Returns a mask that is 1 where `rows[i]` is not kNoRow.
Buffer compute_match_mask(RowIndices rows);
/// Sets `rows[i]` to kNoRow where `mask[i]` is 0.
void clear_masked_indices(std::span<RowIndex> rows, const std::uint8_t* mask);
/// Returns the indices of the 1s in `mask`, whose bytes are 0 or 1.
SelectionVector mask_to_indices(const std::uint8_t* mask, std::size_t size);
/// Returns the indices of the rows where `condition` is true, which excludes NULL.
SelectionVector select_true_rows(const Vector& condition);
SelectionVector make_row_sequence(std::size_t size);

/// Returns the AND of two validity masks. A null buffer means that every row is valid.
Buffer intersect_validity(const Buffer& left, const Buffer& right, std::size_t size);
/// Returns one validity byte for each row of `vector`, which may have any encoding, or a null buffer if no row is NULL.
Buffer get_flat_validity(const Vector& vector);

/// The entries of a flat array or map vector, in row order, without those of NULL rows.
struct CollectionEntries {
  /// Indices into the child vectors.
  SelectionVector child_indices;
  /// The row that each entry belongs to.
  SelectionVector parent_rows;
  /// For each row, its range in `child_indices` and `parent_rows`.
  TypedBuffer<IndexRange> ranges;
};
CollectionEntries get_collection_entries(const Vector& collection);

/// Row indices, stably sorted by bucket id.
struct RowBuckets {
  SelectionVector rows;
  /// For each bucket, its range in `rows`.
  TypedBuffer<IndexRange> ranges;
};
RowBuckets bucket_rows(RowIndices bucket_ids, std::size_t bucket_count);
/// Returns, for each of `group_count` groups, an array of its values.
Vector group_into_arrays(const Vector& values, RowIndices group_ids, std::size_t group_count);

/// Throws if `row_count` exceeds the range of RowIndex.
void check_row_count(std::size_t row_count);

}  // namespace tenon
