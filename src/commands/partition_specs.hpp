#pragma once

#include "commands/table_lookup.hpp"
#include "connectors/directory/table_partitions.hpp"
#include "plan/table_command.hpp"

namespace tenon {

/// A PARTITION clause, matched to the partition columns of a table.
struct PartitionSelector {
  /// Returns true if a partition has every value of the clause.
  bool matches(const PartitionValues& partition) const;
  bool has_all_values() const { return get_leading_values().size() == texts.size(); }
  /// Returns `texts`, up to the first column that has no value.
  PartitionValues get_leading_values() const;

  /// For each partition column: its one value, in the column's type, or nullopt if the clause gives none.
  std::vector<std::optional<Vector>> values{};
  /// The same values as PartitionValues has them.
  std::vector<std::optional<std::string>> texts{};
};

/// Throws `unknown_column_condition` for an item that is not a partition column.
PartitionSelector resolve_partition_spec(const ast::PartitionSpec& spec, const ResolvedTable& table,
                                         SessionState& session,
                                         std::string_view unknown_column_condition = "PARTITIONS_NOT_FOUND");
/// Returns the condition that the rows of the selected partitions satisfy. Returns null if `selector` has no value.
ast::ExprPtr make_partition_condition(const PartitionSelector& selector, const TableDefinition& definition);

/// Adds the partitions that `definition` lacks. Throws if the directory of one is that of another partition.
void register_partitions(TableDefinition& definition, const TablePartitions& partitions);

}  // namespace tenon
