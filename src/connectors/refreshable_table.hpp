#pragma once

#include "catalog/table_definition.hpp"
#include "common/settings.hpp"

namespace tenon {

/// A second base of a TableProvider from StoredTable::open whose list of files is fixed. DataFrames and cache entries
/// keep their provider, and see a later change to the table through this.
class SupportsRefresh {
 public:
  virtual ~SupportsRefresh() = default;

  /// Lists the files of `definition` in place, and keeps the schema. A listing error is left to the next query.
  virtual void refresh(const TableDefinition& definition, const Settings& settings) const = 0;
};

}  // namespace tenon
