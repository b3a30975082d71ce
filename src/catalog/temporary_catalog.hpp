#pragma once

#include <map>
#include <mutex>

#include "catalog/catalog.hpp"

namespace tenon {

/// One namespace of temporary views, in memory. The caller selects the catalog, so it ignores the namespace of an
/// identifier. As in Spark, it stores names in lower case unless the session is case-sensitive.
class TemporaryCatalog final : public Catalog {
 public:
  std::optional<CatalogEntry> find_table(const TableIdentifier& identifier, const Settings& settings) const override;
  std::vector<TableIdentifier> list_tables(const Namespace& namespace_parts, const Settings& settings) const override;
  void create_table(const TableIdentifier& identifier, CatalogEntry entry, CreateMode mode,
                    const Settings& settings) override;
  bool drop_table(const TableIdentifier& identifier, const Settings& settings) override;

  void copy_from(const TemporaryCatalog& other);
  void clear();

 private:
  mutable std::mutex mutex_;
  std::map<std::string, CatalogEntry> entries_;
};

[[noreturn]] void throw_view_already_exists(const TableIdentifier& identifier);

}  // namespace tenon
