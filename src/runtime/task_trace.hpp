#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/task_context.hpp"

// A trace is a query's task graph. Each node is a span of one thread's CPU time, and lists the nodes that had to finish
// before it. bench/scaling.py replays it on any number of simulated workers.
namespace tenon {

class TaskTrace;
using TraceNodeId = std::size_t;

/// A chain of nodes that one thread runs in order. Without a trace, all of its methods do nothing.
class TraceStrand {
 public:
  /// Starts a chain after `dependencies`, and suspends the thread's current one. A nonzero `max_concurrency` limits how
  /// many chains with the same `dependencies` run at once.
  TraceStrand(TaskTrace* trace, std::vector<TraceNodeId> dependencies, std::size_t max_concurrency = 0);
  ~TraceStrand();
  TraceStrand(const TraceStrand&) = delete;
  TraceStrand& operator=(const TraceStrand&) = delete;

  /// Returns null if the current query is not traced.
  static TaskTrace* get_current_trace();
  /// Ends the current chain's node and returns it. The next node depends on it, and on `dependencies`.
  static TraceNodeId split_node(std::span<const TraceNodeId> dependencies = {});

 private:
  TraceNodeId end_node();

  TaskTrace* trace_;
  std::size_t id_ = 0;
  TraceStrand* outer_ = nullptr;
  std::vector<TraceNodeId> dependencies_;
  std::size_t max_concurrency_;
  std::chrono::nanoseconds start_{};
  std::optional<ScopedTaskContext> task_;
};

/// Traces the scope, and appends the trace to the file at `path` as one line of JSON. An empty `path` disables it.
class ScopedTrace {
 public:
  explicit ScopedTrace(const std::string& path);
  ~ScopedTrace();

 private:
  std::unique_ptr<TaskTrace> trace_;
  std::optional<TraceStrand> root_;
};

}  // namespace tenon
