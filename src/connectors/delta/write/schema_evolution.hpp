#pragma once

#include "common/settings.hpp"
#include "connectors/delta/log/actions.hpp"

namespace tenon::delta {

struct SchemaMergeRules {
  enum class Widening : std::uint8_t { Never, SameFamily, Always };

  /// When a field takes the data's type because that is wider.
  Widening widening = Widening::Never;
  /// Otherwise different types are an error, except among TINYINT, SMALLINT and INT. For a caller that casts the data.
  bool keeps_existing_types = false;
  bool matches_by_name = true;
};

/// Returns the rules for evolving the schema of a table with `metadata`.
SchemaMergeRules get_schema_merge_rules(const Metadata& metadata, const Settings& settings);
/// Returns `table_schema` with the new fields of `data_schema`, at any depth, appended as nullable. Names ignore letter
/// case. Throws DELTA_FAILED_TO_MERGE_FIELDS.
StructType evolve_schema(const StructType& table_schema, const StructType& data_schema, const SchemaMergeRules& rules,
                         const Settings& settings);

/// Returns `schema` with an entry in `delta.typeChanges` for each type that is wider than in `old_schema`.
StructType record_type_changes(const StructType& schema, const StructType& old_schema);

}  // namespace tenon::delta
