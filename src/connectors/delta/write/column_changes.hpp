#pragma once

#include "catalog/table_change.hpp"
#include "connectors/delta/log/actions.hpp"

// Which changes of a column the existing files of a Delta table allow.
namespace tenon::delta {

/// Throws unless `change` is allowed for `field`, in a table with `metadata`.
void check_column_change(const table_change::AlterColumn& change, const StructField& field, const Metadata& metadata);
/// For REPLACE COLUMNS: returns `new_schema`, in which each field that `old_schema` has keeps its metadata, except for
/// its comment. Throws for a difference that is not allowed.
StructType replace_columns(const StructType& old_schema, const StructType& new_schema, const Metadata& metadata);

}  // namespace tenon::delta
