#pragma once

#include <optional>

#include "catalog/table_definition.hpp"

namespace tenon {

/// A second base class of a TableProvider that reads a StoredTable, so that a DataFrame can be a command's target.
class ProvidesStoredTable {
 public:
  virtual ~ProvidesStoredTable() = default;

  /// Returns the table's format and location. Returns nullopt unless the provider reads all of its latest version.
  virtual std::optional<TableDefinition> get_table_reference() const = 0;
};

}  // namespace tenon
