#pragma once

#include "plan/plan.hpp"

namespace tenon {

/// Which partitioning calls can change the result of the operators above a plan node. Each level includes the ones
/// before it.
enum class PartitionDemand : std::uint8_t {
  None,
  /// Those that produce one partition.
  Single,
  /// Those with an explicit partition count. A file writer and a sort within partitions observe these.
  ExplicitCount,
  /// All shuffles. Row ids, partition ids and seeded random functions observe these.
  Shuffle,
  /// Also an upper bound on the partition count, which a per-partition function observes.
  All,
};

struct PartitionedPlan {
  PlanPtr plan;
  /// Nullopt if no call determines the partitions.
  std::optional<std::size_t> partition_count{};
  /// An INT column of `plan`. Null unless `partition_count` is above 1.
  ExprPtr partition_id{};
};

/// Replaces each Repartition node that an operator or `demand` observes with a partition id column, and removes the
/// others. Rows are physically grouped by that column only directly below an observer. With a `demand` of at least
/// ExplicitCount, and after a range partitioning, the result's rows are in the order of their partitions.
PartitionedPlan resolve_partitions(const PlanPtr& plan, PartitionDemand demand, const Settings& settings);

}  // namespace tenon
