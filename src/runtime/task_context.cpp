#include "runtime/task_context.hpp"

#include <utility>

#include "common/errors.hpp"
#include "runtime/query_context.hpp"

namespace tenon {
namespace {

constexpr TaskContext kEmptyContext;
constinit thread_local const TaskContext* current_context = &kEmptyContext;

}  // namespace

const TaskContext& get_task_context() { return *current_context; }

ScopedTaskContext::ScopedTaskContext(const TaskContext& context)
    : context_(context), outer_(std::exchange(current_context, &context_)) {}

ScopedTaskContext::~ScopedTaskContext() { current_context = outer_; }

bool is_cancelled() {
  const TaskContext& task = *current_context;
  return task.query && task.query->is_cancelled() && task.is_cancellable;
}

void check_cancelled() {
  if (is_cancelled()) throw_error("OPERATION_CANCELED", "The query was interrupted.");
}

}  // namespace tenon
