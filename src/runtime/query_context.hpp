#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "runtime/task_context.hpp"

namespace tenon {

class MemoryPool;
class QueryLog;
class Settings;

/// The state that all tasks of one request share. A front end creates it to observe or cancel the request.
class QueryContext {
 public:
  /// Safe in a signal handler, which std::stop_source is not. Returns false if the query was already cancelled.
  bool cancel() { return !is_cancelled_.exchange(true); }
  bool is_cancelled() const { return is_cancelled_.load(std::memory_order_relaxed); }

  /// Receives the profile of each plan that the request runs, under `title`. Null disables profiling.
  QueryLog* log = nullptr;
  std::string title;
  /// Null outside a ScopedQuery.
  const MemoryPool* memory_pool = nullptr;

 private:
  std::atomic<bool> is_cancelled_ = false;

 public:
  /// Of the pipelines started so far. Workers write these, so they are not on the cache line that workers poll.
  alignas(64) std::atomic<std::int64_t> task_count = 0;
  std::atomic<std::int64_t> finished_task_count = 0;
};

/// Gives the current QueryContext, or else a new one, a memory pool, a share of the workers and a trace, as `settings`
/// specifies. Inside another ScopedQuery it has no effect.
class ScopedQuery {
 public:
  explicit ScopedQuery(const Settings& settings);
  ~ScopedQuery();

 private:
  struct Resources;

  std::unique_ptr<Resources> resources_;
};

}  // namespace tenon
