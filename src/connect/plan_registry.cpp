#include "connect/plan_registry.hpp"

#include <algorithm>

namespace tenon::connect {

TableProviderPtr PlanRegistry::find_file_table(std::uint64_t key) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(file_tables_, key, &ListedTable::key);
  if (found == file_tables_.end()) return nullptr;
  file_tables_.splice(file_tables_.begin(), file_tables_, found);
  return found->table;
}

void PlanRegistry::add_file_table(std::uint64_t key, TableProviderPtr table) {
  // The minimum is the size of Spark's own plan cache.
  constexpr std::size_t kMinTableCount = 32;
  constexpr std::size_t kMaxTableCount = 4096;
  constexpr std::size_t kMaxFileCount = 250'000;
  const std::size_t file_count = table->list_files().size();
  const std::scoped_lock lock(mutex_);
  file_tables_.push_front({key, std::move(table), file_count});
  file_count_ += file_count;
  while (file_tables_.size() > (file_count_ > kMaxFileCount ? kMinTableCount : kMaxTableCount)) {
    file_count_ -= file_tables_.back().file_count;
    file_tables_.pop_back();
  }
}

bool PlanRegistry::has_cache_slot(std::int64_t plan_id) const {
  const std::scoped_lock lock(mutex_);
  return cache_slots_.contains(plan_id);
}

std::shared_ptr<CacheSlot> PlanRegistry::find_cache_slot(std::int64_t plan_id, std::uint64_t key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = cache_slots_.find(plan_id);
  if (found == cache_slots_.end() || found->second.key != key) return nullptr;
  const bool has_changed_view =
      std::ranges::any_of(found->second.views, [](const auto& view) { return view.expired(); });
  return has_changed_view ? nullptr : found->second.slot.lock();
}

void PlanRegistry::add_cache_slot(std::int64_t plan_id, std::uint64_t key, const std::shared_ptr<CacheSlot>& slot,
                                  ViewDefinitions views) {
  if (find_cache_slot(plan_id, key)) return;
  const std::scoped_lock lock(mutex_);
  if (cache_slots_.size() >= next_purge_size_) {
    std::erase_if(cache_slots_, [](const auto& entry) { return entry.second.slot.expired(); });
    next_purge_size_ = 2 * cache_slots_.size();
  }
  cache_slots_[plan_id] = {key, slot, std::move(views)};
}

std::optional<PlanRegistry::PersistedRelation> PlanRegistry::find_persisted(std::uint64_t key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = persisted_.find(key);
  return found != persisted_.end() && found->second.entry->is_active ? std::optional(found->second) : std::nullopt;
}

void PlanRegistry::add_persisted(std::uint64_t key, PersistedRelation persisted) {
  const std::scoped_lock lock(mutex_);
  persisted_.insert_or_assign(key, std::move(persisted));
}

void PlanRegistry::erase_dropped_entries() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(persisted_, [](const auto& persisted) { return !persisted.second.entry->is_active; });
}

}  // namespace tenon::connect
