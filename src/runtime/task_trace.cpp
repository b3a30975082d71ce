#include "runtime/task_trace.hpp"

#include <fmt/ranges.h>

#include <atomic>
#include <ctime>
#include <fstream>
#include <mutex>
#include <ranges>
#include <utility>

#include "common/errors.hpp"

namespace tenon {
namespace {

/// CPU time, unlike elapsed time, does not grow when there are more threads than cores.
std::chrono::nanoseconds get_thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

class TaskTrace {
 public:
  struct Node {
    std::chrono::nanoseconds duration;
    std::size_t strand_id;
    std::size_t max_concurrency;
    std::vector<TraceNodeId> dependencies;
  };

  explicit TaskTrace(const std::string& path) : file_(path, std::ios::app) {
    if (!file_) {
      throw_error("INVALID_CONF_VALUE.REQUIREMENT", "Cannot open '{}', the value of spark.tenon.traceFile: {}.", path,
                  std::generic_category().message(errno));
    }
  }

  std::size_t generate_strand_id() { return strand_count_++; }

  TraceNodeId add_node(Node node) {
    const std::scoped_lock lock(mutex_);
    nodes_.push_back(std::move(node));
    return nodes_.size() - 1;
  }

  void write_nodes() {
    const auto format_node = [](const Node& node) {
      return fmt::format(R"({{"nanoseconds":{},"strand":{},"maxConcurrency":{},"dependencies":{}}})",
                         node.duration.count(), node.strand_id, node.max_concurrency, node.dependencies);
    };
    const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start_;
    file_ << fmt::format(R"({{"elapsedNanoseconds":{},"nodes":[{}]}})", elapsed.count(),
                         fmt::join(nodes_ | std::views::transform(format_node), ","))
          << '\n';
  }

 private:
  std::ofstream file_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<std::size_t> strand_count_ = 0;
  std::mutex mutex_;
  std::vector<Node> nodes_;
};

TraceStrand::TraceStrand(TaskTrace* trace, std::vector<TraceNodeId> dependencies, std::size_t max_concurrency)
    : trace_(trace), dependencies_(std::move(dependencies)), max_concurrency_(max_concurrency) {
  if (!trace_) return;
  id_ = trace_->generate_strand_id();
  outer_ = get_task_context().strand;
  if (outer_) outer_->end_node();
  task_.emplace()->strand = this;
  start_ = get_thread_cpu_time();
}

TraceStrand::~TraceStrand() {
  if (outer_) outer_->start_ = get_thread_cpu_time();
}

TaskTrace* TraceStrand::get_current_trace() {
  const TraceStrand* strand = get_task_context().strand;
  return strand ? strand->trace_ : nullptr;
}

TraceNodeId TraceStrand::split_node(std::span<const TraceNodeId> dependencies) {
  TraceStrand* strand = get_task_context().strand;
  if (!strand) return 0;
  const TraceNodeId node = strand->end_node();
  strand->dependencies_.append_range(dependencies);
  return node;
}

TraceNodeId TraceStrand::end_node() {
  const std::chrono::nanoseconds duration = get_thread_cpu_time() - start_;
  const TraceNodeId node = trace_->add_node({.duration = duration,
                                             .strand_id = id_,
                                             .max_concurrency = std::exchange(max_concurrency_, 0),
                                             .dependencies = std::move(dependencies_)});
  dependencies_ = {node};
  start_ = get_thread_cpu_time();
  return node;
}

ScopedTrace::ScopedTrace(const std::string& path) {
  if (path.empty()) return;
  trace_ = std::make_unique<TaskTrace>(path);
  root_.emplace(trace_.get(), std::vector<TraceNodeId>{});
}

ScopedTrace::~ScopedTrace() {
  if (!trace_) return;
  TraceStrand::split_node();
  trace_->write_nodes();
}

}  // namespace tenon
