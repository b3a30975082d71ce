#pragma once

#include "connectors/delta/write/transaction.hpp"
#include "connectors/stored_table.hpp"

namespace tenon::delta {

enum class SchemaHandling : std::uint8_t {
  /// The data may add no field.
  Enforce,
  /// `mergeSchema`.
  Merge,
  /// `overwriteSchema`, which also replaces the partitioning.
  Overwrite,
};

struct AlignmentRules {
  SchemaHandling schema_handling = SchemaHandling::Enforce;
  /// Otherwise a column must have the table's type, as for DataFrameWriter.save.
  bool casts_values = true;
};

/// Changes the schema of `transaction` as far as `rules` allow, and returns `write.rows` with the table's names and
/// types, for prepare_rows. `rows` are those, analyzed. Throws if they do not fit the table.
ast::RelationPtr align_rows(Transaction& transaction, const TableWrite& write, const AnalyzedRelationPtr& rows,
                            const AlignmentRules& rules);

/// Returns `names` in the letter case of `schema`. Throws if it lacks one.
std::vector<std::string> resolve_partition_columns(std::vector<std::string> names, const StructType& schema);

}  // namespace tenon::delta
