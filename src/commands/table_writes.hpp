#pragma once

#include "commands/table_lookup.hpp"
#include "connectors/directory/table_partitions.hpp"

namespace tenon {

/// Runs `write`, and then updates the table's record and the session's caches. For plain files, an overwrite replaces
/// only the partitions that start with `static_values`.
void write_to_table(const ResolvedTable& table, const TableWrite& write, const PartitionValues& static_values,
                    SessionState& session);

}  // namespace tenon
