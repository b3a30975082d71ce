#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <mutex>

#include "common/settings.hpp"
#include "runtime/worker_local.hpp"
#include "vector/vector.hpp"

namespace tenon {

/// Caches the join table lookup of each entry of a dictionary, so that probing a dictionary-encoded key costs an array
/// access. Workers that probe with the same large dictionary share the work and the results.
class DictionaryLookupCache {
 public:
  /// Returns the table's result for each row of a key vector.
  using FindRows = absl::FunctionRef<SelectionVector(const Vector& keys)>;

  explicit DictionaryLookupCache(const Settings& settings);

  /// Returns `find_rows(keys)`. `keys` must be dictionary-encoded, and its NULL rows match nothing. Concurrent calls
  /// must pass distinct values of `worker_index`.
  SelectionVector find(const Vector& keys, std::size_t worker_index, FindRows find_rows);

 private:
  using Dictionary = std::shared_ptr<const std::vector<Vector>>;
  class Lookups;

  std::shared_ptr<Lookups> get_lookups(const Dictionary& dictionary);

  std::size_t chunk_size_;
  /// The lookups that each worker used last.
  WorkerLocal<std::shared_ptr<Lookups>> current_lookups_;
  std::mutex mutex_;
  std::map<const void*, std::weak_ptr<Lookups>> shared_lookups_;
};

}  // namespace tenon
