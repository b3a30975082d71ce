#pragma once

#include <cstdint>

namespace tenon {

/// How a Repartition node assigns rows to partitions.
enum class RepartitionKind : std::uint8_t {
  RoundRobin,
  /// By Spark's Murmur3 hash of the keys.
  Hash,
  /// By ranges of the keys that have about the same row count.
  Range,
  /// Merges adjacent partitions, if there are more than the requested count.
  Coalesce,
  /// Consecutive rows, the same number in each partition, as in `range(..., numPartitions)`.
  Contiguous,
  /// The one key is the partition id, as in a cached table.
  Assigned,
};

}  // namespace tenon
