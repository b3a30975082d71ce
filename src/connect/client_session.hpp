#pragma once

#include <map>
#include "api/dataframe_state.hpp"
#include "connect/artifacts.hpp"
#include "connect/operation.hpp"
#include "connect/plan_registry.hpp"
#include "udf/python_data_source.hpp"

namespace tenon::connect {

/// A thread-safe map.
template <class Key, class Mapped>
class ConcurrentMap {
 public:
  std::optional<Mapped> find(const Key& key) const {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(key);
    return found == entries_.end() ? std::nullopt : std::optional(found->second);
  }
  void set(const Key& key, Mapped mapped) {
    const std::scoped_lock lock(mutex_);
    entries_.insert_or_assign(key, std::move(mapped));
  }
  /// Returns false, and changes nothing, if `key` exists.
  bool add(const Key& key, Mapped mapped) {
    const std::scoped_lock lock(mutex_);
    return entries_.try_emplace(key, std::move(mapped)).second;
  }
  void erase(const Key& key) {
    std::unique_lock lock(mutex_);
    const auto removed = entries_.extract(key);
    // The value's destructor may be slow, so it runs without the lock.
    lock.unlock();
  }
  template <class Predicate>
  void erase_if(Predicate predicate) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, predicate);
  }
  std::map<Key, Mapped> get_snapshot() const {
    const std::scoped_lock lock(mutex_);
    return entries_;
  }

 private:
  mutable std::mutex mutex_;
  std::map<Key, Mapped> entries_;
};

/// The server-side state of one client session.
struct ClientSession {
  ClientSession(std::string client_id, const std::shared_ptr<WorkerHost>& python_host);

  const std::string id;
  /// Lets a client detect that its session has expired and been recreated.
  const std::string server_id = generate_uuid();
  const SessionPtr state = std::make_shared<SessionState>();
  std::atomic<Clock::time_point> last_request_time = Clock::now();
  /// The peer port of the last call, or 0 if the peer is not on loopback.
  std::atomic<int> local_port = 0;
  std::atomic<Clock::time_point> last_connected_time = Clock::now();

  /// Registered functions share it, and a cloned session may keep them longer than this one exists.
  const std::shared_ptr<ArtifactStore> artifacts = std::make_shared<ArtifactStore>();
  const std::shared_ptr<WorkerPool> python_workers;
  const std::shared_ptr<WorkerPool> java_workers;
  /// By lowercase name.
  ConcurrentMap<std::string, PythonDataSource> data_sources;
  ConcurrentMap<std::string, std::shared_ptr<Operation>> operations;
  OperationHistory released_operations;
  PlanRegistry plans;
  /// By plan id: the DataFrames that views were made of, whose columns a query of the view may refer to.
  ConcurrentMap<std::int64_t, std::weak_ptr<const AnalyzedRelation>> view_sources;
  ConcurrentMap<std::string, AnalyzedRelationPtr> checkpoints;
};

}  // namespace tenon::connect
