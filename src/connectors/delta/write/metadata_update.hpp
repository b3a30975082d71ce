#pragma once

#include "connectors/delta/log/actions.hpp"
#include "connectors/query_runner.hpp"

namespace tenon::delta {

/// What defines a table at one version.
struct TableState {
  Protocol protocol{};
  Metadata metadata{};
  /// Parsed from `metadata`.
  StructType schema{};
};

/// Validates and completes `metadata`, as Transaction::update_metadata describes. `current` is null for a new table.
/// With `redefines_table`, the table keeps none of its files.
TableState apply_metadata_update(Metadata metadata, const TableState* current, bool redefines_table,
                                 const QueryRunner& runner);

/// Returns the schema that a table gets from the rows of a query: nullable, and without another table's column mapping,
/// generated columns and defaults.
StructType make_data_schema(const StructType& query_schema);

}  // namespace tenon::delta
