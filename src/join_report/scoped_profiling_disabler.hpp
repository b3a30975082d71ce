#pragma once

#include <utility>

#include "runtime/query_context.hpp"

namespace tenon {

/// Excludes the queries in its scope from the query page.
class ScopedProfilingDisabler {
 public:
  ScopedProfilingDisabler()
      : query_(get_task_context().query), log_(query_ ? std::exchange(query_->log, nullptr) : nullptr) {}
  ~ScopedProfilingDisabler() {
    if (log_) query_->log = log_;
  }
  ScopedProfilingDisabler(const ScopedProfilingDisabler&) = delete;
  ScopedProfilingDisabler& operator=(const ScopedProfilingDisabler&) = delete;

 private:
  QueryContext* query_;
  QueryLog* log_;
};

}  // namespace tenon
