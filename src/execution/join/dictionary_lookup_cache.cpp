#include "execution/join/dictionary_lookup_cache.hpp"

#include <algorithm>
#include <atomic>

#include "runtime/parallel.hpp"
#include "vector/gather.hpp"

namespace tenon {

/// The results for one dictionary. Workers claim its entries in chunks, and never wait for each other.
class DictionaryLookupCache::Lookups {
 public:
  explicit Lookups(Dictionary dictionary) : dictionary_(std::move(dictionary)) {}

  const Dictionary& dictionary() const { return dictionary_; }

  /// Records that `row_count` rows are being probed. Returns the result of each entry, or null if too few rows have
  /// been probed to amortize the lookups, or another worker is still computing some.
  const RowIndex* try_get_results(std::size_t row_count, std::size_t chunk_size, FindRows find_rows) {
    constexpr std::size_t kMaxEntriesPerProbedRow = 4;
    const Vector& entries = dictionary_->front();
    if (finished_entry_count_ == entries.size) return results_.data();
    const std::size_t probed_row_count = probed_row_count_ += row_count;
    if (probed_row_count * kMaxEntriesPerProbedRow < entries.size) return nullptr;
    allocate_results(entries.size);
    for (std::size_t begin = next_entry_.fetch_add(chunk_size); begin < entries.size;
         begin = next_entry_.fetch_add(chunk_size)) {
      const std::size_t count = std::min(chunk_size, entries.size - begin);
      std::ranges::copy(find_rows(entries.slice(begin, count)), &results_[begin]);
      finished_entry_count_ += count;
    }
    return finished_entry_count_ == entries.size ? results_.data() : nullptr;
  }

 private:
  void allocate_results(std::size_t entry_count) {
    const std::scoped_lock lock(mutex_);
    if (results_.empty()) results_ = SelectionVector(entry_count);
  }

  Dictionary dictionary_;
  std::mutex mutex_;
  SelectionVector results_;
  std::atomic<std::size_t> probed_row_count_ = 0;
  std::atomic<std::size_t> next_entry_ = 0;
  std::atomic<std::size_t> finished_entry_count_ = 0;
};

DictionaryLookupCache::DictionaryLookupCache(const Settings& settings)
    : chunk_size_(ceil_div(settings.batch_rows, 4)), current_lookups_(settings.thread_count) {}

std::shared_ptr<DictionaryLookupCache::Lookups> DictionaryLookupCache::get_lookups(const Dictionary& dictionary) {
  if (dictionary->front().size <= chunk_size_) return std::make_shared<Lookups>(dictionary);
  const std::scoped_lock lock(mutex_);
  // A live Lookups keeps its dictionary alive, so the address cannot have been reused.
  if (std::shared_ptr<Lookups> existing = shared_lookups_[dictionary.get()].lock()) return existing;
  auto lookups = std::make_shared<Lookups>(dictionary);
  shared_lookups_[dictionary.get()] = lookups;
  if (shared_lookups_.size() > 2 * current_lookups_.size())
    std::erase_if(shared_lookups_, [](const auto& entry) { return entry.second.expired(); });
  return lookups;
}

SelectionVector DictionaryLookupCache::find(const Vector& keys, std::size_t worker_index, FindRows find_rows) {
  std::shared_ptr<Lookups>& lookups = current_lookups_[worker_index];
  if (!lookups || lookups->dictionary() != keys.children) lookups = get_lookups(keys.children);
  const RowIndex* results = lookups->try_get_results(keys.size, chunk_size_, find_rows);
  if (!results) return find_rows(keys);
  SelectionVector build_rows(keys.size);
  std::transform(keys.data<RowIndex>(), keys.data<RowIndex>() + keys.size, build_rows.data(),
                 [results](RowIndex entry) { return results[entry]; });
  if (keys.validity) clear_masked_indices(build_rows, keys.valid());
  return build_rows;
}

}  // namespace tenon
