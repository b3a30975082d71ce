#pragma once

#include "catalog/table_change.hpp"
#include "connectors/stored_table.hpp"

// What Spark allows for a table of plain files, which has no log that could describe its older files.
namespace tenon {

/// Reorders the schema, so that it ends with the partition columns in their order.
void move_partition_columns_last(TableDefinition& definition);

/// Throws if `definition`, whose schema is to be inferred from its files, has partition columns or buckets.
void check_inferred_table(const TableDefinition& definition);
/// Validates the definition of a new table, and converts it to the form that the catalog stores.
void prepare_file_table(TableDefinition& definition, const Settings& settings);
/// Throws if `write` needs a table format.
void check_file_table_write(const TableWrite& write);
/// Returns `definition` after `changes`. Throws for a change that the existing files would contradict.
TableDefinition alter_file_table(TableDefinition definition, const std::vector<TableChange>& changes,
                                 const Settings& settings);

}  // namespace tenon
