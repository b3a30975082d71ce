#include "catalog/temporary_catalog.hpp"

#include <ranges>

#include "common/errors.hpp"

namespace tenon {

std::optional<CatalogEntry> TemporaryCatalog::find_table(const TableIdentifier& identifier,
                                                         const Settings& settings) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(settings.normalize_name(identifier.name));
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<TableIdentifier> TemporaryCatalog::list_tables(const Namespace& namespace_parts,
                                                           const Settings& /*settings*/) const {
  const std::scoped_lock lock(mutex_);
  std::vector<TableIdentifier> identifiers;
  for (const std::string& name : entries_ | std::views::keys)
    identifiers.push_back({.namespace_parts = namespace_parts, .name = name});
  return identifiers;
}

void TemporaryCatalog::create_table(const TableIdentifier& identifier, CatalogEntry entry, CreateMode mode,
                                    const Settings& settings) {
  const std::string key = settings.normalize_name(identifier.name);
  const std::scoped_lock lock(mutex_);
  if (mode == CreateMode::ErrorIfExists && entries_.contains(key)) throw_view_already_exists(identifier);
  entries_.insert_or_assign(key, std::move(entry));
}

bool TemporaryCatalog::drop_table(const TableIdentifier& identifier, const Settings& settings) {
  const std::scoped_lock lock(mutex_);
  return entries_.erase(settings.normalize_name(identifier.name)) > 0;
}

void TemporaryCatalog::copy_from(const TemporaryCatalog& other) {
  const std::scoped_lock lock(mutex_, other.mutex_);
  entries_ = other.entries_;
}

void TemporaryCatalog::clear() {
  const std::scoped_lock lock(mutex_);
  entries_.clear();
}

void throw_view_already_exists(const TableIdentifier& identifier) {
  throw_error("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS",
              "The temporary view {} already exists. Choose another name, or replace it.", identifier.to_string());
}

}  // namespace tenon
