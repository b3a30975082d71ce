#include "execution/spill/partitioned_batch.hpp"

#include <bit>

#include "common/simd_dispatch.hpp"
#include "vector/batch_serializer.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

RowBuckets bucket_by_hash(std::span<const std::uint64_t> hashes, std::size_t partition_count) {
  const int shift = std::numeric_limits<std::uint64_t>::digits - std::countr_zero(partition_count);
  const SelectionVector partition_ids(hashes.size());
  transform_all(
      partition_ids.data(), hashes.size(), [shift](std::uint64_t hash) { return hash >> shift; }, hashes.data());
  return bucket_rows(partition_ids, partition_count);
}

bool may_reference_strings(const Vector& column) {
  return column.string_owner || column.is_dictionary() ||
         (column.type == TypeId::Struct && std::ranges::any_of(*column.children, [](const Vector& field) {
            return is_nested(field.type) || is_stored_as_string(field.type);
          }));
}

}  // namespace

PartitionedBatch::PartitionedBatch(Batch batch, std::span<const std::uint64_t> hashes, std::size_t partition_count,
                                   SpillWriter& writer)
    : row_offsets_(partition_count + 1) {
  const RowBuckets buckets = bucket_by_hash(hashes, partition_count);
  std::ranges::transform(buckets.ranges, row_offsets_.begin(), &IndexRange::offset);
  row_offsets_[partition_count] = static_cast<RowIndex>(batch.row_count);
  batch = take(batch, buckets.rows);

  if (writer.try_reserve(batch)) {
    // Makes each partition's strings contiguous while they are still in the cache, and releases their sources.
    if (std::ranges::any_of(batch.columns, may_reference_strings)) batch = compact_batch(batch);
    buffered_rows_ = SpillableBatch(std::move(batch));
    return;
  }
  std::vector<Batch> slices(partition_count);
  for (std::size_t i = 0; i < partition_count; ++i) {
    const IndexRange rows = buckets.ranges[i];
    if (rows.size > 0) slices[i] = batch.slice(rows.offset, rows.size);
  }
  spilled_partitions_ = writer.write_list(slices);
}

std::size_t PartitionedBatch::estimate_byte_count(IndexRange partitions) const {
  if (buffered_rows_.row_count() == 0) return spilled_partitions_.count_bytes(partitions);
  return buffered_rows_.byte_count() * count_rows(partitions) / buffered_rows_.row_count();
}

bool PartitionedBatch::read(IndexRange partitions, BatchConsumer consume) const {
  const std::size_t row_count = count_rows(partitions);
  if (row_count == 0) return true;
  if (buffered_rows_.row_count() > 0)
    return consume(buffered_rows_.load().slice(row_offsets_[partitions.offset], row_count));
  for (RowIndex i = partitions.offset; i < partitions.end(); ++i) {
    const SpillableBatch partition = spilled_partitions_.get_batch(i);
    if (partition.row_count() > 0 && !consume(partition.load())) return false;
  }
  return true;
}

}  // namespace tenon
