#include "runtime/query_context.hpp"

#include "common/settings.hpp"
#include "runtime/allocator.hpp"
#include "runtime/memory_pool.hpp"
#include "runtime/task_scheduler.hpp"
#include "runtime/task_trace.hpp"

namespace tenon {
namespace {

/// An account's unreported bytes stay under this fraction of one thread's part of the memory limit.
constexpr std::size_t kAccountingPrecision = 256;

TaskContext with_query(TaskContext context, QueryContext& query) {
  context.query = &query;
  return context;
}

}  // namespace

struct ScopedQuery::Resources {
  explicit Resources(const Settings& settings)
      : query(get_task_context().query ? *get_task_context().query : default_query),
        memory_pool(MemoryPool::get_process_pool(),
                    settings.memory_limit / settings.thread_count / kAccountingPrecision),
        task(with_query(get_task_context(), query)),
        share(settings.thread_count),
        trace(settings.get("spark.tenon.traceFile").value_or("")) {
    query.memory_pool = &memory_pool;
  }
  ~Resources() { query.memory_pool = nullptr; }

  QueryContext default_query;
  QueryContext& query;
  MemoryPool memory_pool;
  ScopedTaskContext task;
  ScopedWorkerShare share;
  ScopedTrace trace;
};

ScopedQuery::ScopedQuery(const Settings& settings) {
  if (const QueryContext* query = get_task_context().query; query && query->memory_pool) return;
  configure_allocator(settings.memory_limit, settings.thread_count);
  resources_ = std::make_unique<Resources>(settings);
}

ScopedQuery::~ScopedQuery() = default;

}  // namespace tenon
