#pragma once

#include <list>
#include <map>
#include <mutex>

#include "catalog/table_provider.hpp"
#include "connect/protocol.hpp"
#include "plan/ast.hpp"
#include "plan/cache_slot.hpp"

namespace tenon::connect {

/// The definitions of the views that a relation names. One expires when its view is replaced or dropped.
using ViewDefinitions = std::vector<std::weak_ptr<const ast::Relation>>;

/// A client sends a DataFrame's full plan with every call. This stores the state that must not change between those
/// calls. Its keys are fingerprints, which include the plan ids. Thread-safe.
class PlanRegistry {
 public:
  /// A DataFrame on which the client has called persist().
  struct PersistedRelation {
    proto::StorageLevel level;
    std::shared_ptr<CacheSlot> slot;
    CacheEntryPtr entry;
  };

  /// Returns the table that has the file listing and the schema of a read, or null.
  TableProviderPtr find_file_table(std::uint64_t key);
  /// Evicts the least recently used tables when there are too many, or they list too many files.
  void add_file_table(std::uint64_t key, TableProviderPtr table);

  /// Returns true if find_cache_slot may succeed, without the cost of a fingerprint.
  bool has_cache_slot(std::int64_t plan_id) const;
  /// Returns the slot of an earlier analysis of the relation, if a view or persist() still holds it and the views that
  /// it read are unchanged.
  std::shared_ptr<CacheSlot> find_cache_slot(std::int64_t plan_id, std::uint64_t key) const;
  /// Does nothing if find_cache_slot returns a slot.
  void add_cache_slot(std::int64_t plan_id, std::uint64_t key, const std::shared_ptr<CacheSlot>& slot,
                      ViewDefinitions views);

  /// Returns nullopt once the entry has been dropped.
  std::optional<PersistedRelation> find_persisted(std::uint64_t key) const;
  void add_persisted(std::uint64_t key, PersistedRelation persisted);
  void erase_dropped_entries();

 private:
  struct ListedTable {
    std::uint64_t key;
    TableProviderPtr table;
    std::size_t file_count;
  };

  struct RegisteredSlot {
    std::uint64_t key;
    std::weak_ptr<CacheSlot> slot;
    ViewDefinitions views;
  };

  mutable std::mutex mutex_;
  /// The most recently used is first.
  std::list<ListedTable> file_tables_;
  std::size_t file_count_ = 0;
  std::map<std::int64_t, RegisteredSlot> cache_slots_;
  std::size_t next_purge_size_ = 0;
  std::map<std::uint64_t, PersistedRelation> persisted_;
};

}  // namespace tenon::connect
