#pragma once

#include <map>

#include "catalog/table_provider.hpp"

namespace tenon {

/// The snapshots that one query reads, by table location. Only a table's connector knows their type.
using PinnedSnapshots = std::map<std::string, std::shared_ptr<const void>>;

/// A second base class of the tables that have a log of versions. As a TableProvider, one has the rows of the version
/// that was the latest when it was opened. Each query replaces it with the result of pin_version.
class VersionedTable {
 public:
  virtual ~VersionedTable() = default;

  /// An absolute path or a URI.
  virtual std::string get_location() const = 0;
  /// Returns a table with the same schema and the current rows, unless it was opened at a given version. It uses the
  /// entry of `snapshots` for its location, or else adds one.
  virtual TableProviderPtr pin_version(PinnedSnapshots& snapshots) const = 0;
};

}  // namespace tenon
