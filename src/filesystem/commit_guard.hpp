#pragma once

#include "runtime/task_context.hpp"

namespace tenon {

/// Marks a scope that must run to its end once it has started. Within it the query cannot be cancelled, and SIGINT,
/// SIGTERM and SIGHUP, where they have their default action, are deferred. Guards may nest.
class CommitGuard {
 public:
  CommitGuard();
  ~CommitGuard();
  CommitGuard(const CommitGuard&) = delete;
  CommitGuard& operator=(const CommitGuard&) = delete;

 private:
  bool is_outermost_;
  ScopedTaskContext task_;
};

/// For a program that handles the termination signals itself. Waits until no thread has a CommitGuard, and blocks every
/// later one, so the caller must then end the process.
void finish_commits_before_exit();

}  // namespace tenon
