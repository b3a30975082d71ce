#pragma once

#include <atomic>
#include <mutex>

#include "plan/plan.hpp"

namespace tenon {

/// A table that stores some output columns of a plan node.
struct CacheEntry {
  /// For each of the table's first columns, its index in the node's output_columns().
  std::vector<std::size_t> column_indices;
  TableProviderPtr table;
  /// Set if the rows have explicit partitions. The table's last column is then the partition id.
  std::optional<std::size_t> partition_count;
  /// False after unpersist().
  std::atomic<bool> is_active = true;
};

using CacheEntryPtr = std::shared_ptr<CacheEntry>;

/// The cache entries of a plan node. Copies of the node share the slot, so an entry also serves the views and
/// DataFrames that were derived from the node before it was cached. Thread-safe.
class CacheSlot {
 public:
  void add_entry(CacheEntryPtr entry) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [&](const CacheEntryPtr& other) { return other == entry || !other->is_active; });
    entries_.push_back(std::move(entry));
  }

  std::vector<CacheEntryPtr> get_active_entries() const {
    const std::scoped_lock lock(mutex_);
    std::vector<CacheEntryPtr> active = entries_;
    std::erase_if(active, [](const CacheEntryPtr& entry) { return !entry->is_active; });
    return active;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<CacheEntryPtr> entries_;
};

}  // namespace tenon
