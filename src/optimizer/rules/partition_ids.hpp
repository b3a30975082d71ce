#pragma once

#include "optimizer/statistics/cardinality_estimator.hpp"

namespace tenon {

/// A plan, and one of its columns.
struct PlanColumn {
  PlanPtr plan;
  ExprPtr column;
};

/// Builds the plan nodes that compute a row's partition id as Spark does.
class PartitionIdBuilder {
 public:
  explicit PartitionIdBuilder(const Settings& settings) : settings_(settings) {}

  /// Adds `value` to `input` as an INT column.
  PlanColumn add_id(const PlanPtr& input, const ExprPtr& value) const;
  PlanColumn add_hash_id(const PlanPtr& input, Exprs keys, std::size_t partition_count) const;
  PlanColumn add_round_robin_id(const PlanPtr& input, std::size_t partition_count) const;
  PlanColumn add_range_id(const PlanPtr& input, std::vector<SortKey> keys, std::size_t partition_count) const;
  /// Divides the values of `index`, from 0 to `index_count`, into `partition_count` equal ranges. A greater index goes
  /// to the last range.
  PlanColumn add_contiguous_id(const PlanColumn& index, std::size_t index_count, std::size_t partition_count) const;

 private:
  ExprPtr make_function_call(std::string_view name, Exprs args) const;

  const Settings& settings_;
};

/// Adds a BIGINT column that counts the rows of `input` from 0.
PlanColumn add_row_index(const PlanPtr& input);

}  // namespace tenon
