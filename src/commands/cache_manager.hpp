#pragma once

#include <mutex>

#include "analyzer/scope.hpp"
#include "plan/cache_slot.hpp"

namespace tenon {

/// Returns the active entry that stores all columns of `relation`, or null.
CacheEntryPtr find_cache_entry(const AnalyzedRelation& relation);
/// Computes the rows of `entry`, unless it has them.
void materialize_cache_entry(const CacheEntry& entry, const Settings& settings);
/// Frees the rows of `entry`, so that its next use computes them again.
void invalidate_cache_entry(const CacheEntry& entry);
/// Deactivates `entry` and frees its rows.
void drop_cache_entry(CacheEntry& entry);
/// Replaces each node of `query` that has a cache entry for the columns in use with a scan of that entry, and
/// each VersionedTable with its current version.
Query use_cached_results(Query query);
/// Returns a relation with the rows and partitions of `relation`, and none of its plan.
AnalyzedRelationPtr make_checkpoint(const AnalyzedRelation& relation, const Settings& settings, bool is_eager);

/// Tracks a session's cache entries and file listings, in order to refresh them. It owns neither. Thread-safe.
class CacheManager {
 public:
  /// Returns the entry of `relation`, which it adds if there is none. The rows are computed on first use.
  CacheEntryPtr cache_relation(const AnalyzedRelation& relation, const Settings& settings);
  void drop_all_entries();
  /// Returns the active entries whose plans scan any of `tables`.
  std::vector<CacheEntryPtr> list_entries_reading(const std::vector<TableProviderPtr>& tables);

  /// Returns `table`.
  TableProviderPtr track_file_table(TableProviderPtr table);
  /// Lists the files of each scan in `plan` again, and invalidates the entries that read them. As in Spark, a conflict
  /// between partition directories is thrown here only if an entry reads the table, and otherwise by the next query.
  void refresh_plan(const PlanPtr& plan, const Settings& settings);
  /// The same for every file table with a root at or under `path`. Throws only for a table that an entry reads.
  void refresh_path(const std::string& path, const Settings& settings);
  /// As Spark does after a write, this refreshes only the tables that a cache entry reads. A listing error is left to
  /// the next query.
  void refresh_cached_path(const std::string& path, const Settings& settings);

 private:
  struct RefreshFailure;

  std::vector<CacheEntryPtr> list_entries();
  /// Refreshes all of `tables`, even if some fail.
  std::vector<RefreshFailure> refresh_tables(const std::vector<TableProviderPtr>& tables, const Settings& settings);

  std::mutex mutex_;
  std::vector<std::weak_ptr<CacheEntry>> entries_;
  std::vector<std::weak_ptr<const TableProvider>> file_tables_;
};

}  // namespace tenon
