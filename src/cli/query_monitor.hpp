#pragma once

#include <thread>

#include "runtime/query_context.hpp"

namespace tenon::cli {

/// In its scope, SIGINT, SIGTERM and SIGHUP cancel this thread's queries, so that they remove their partial output, and
/// a terminal shows a progress bar for a slow query.
class QueryMonitor {
 public:
  /// With `forces_exit`, the process exits about a second after a signal, unless the query is committing its output.
  QueryMonitor(QueryLog* log, std::string title, bool shows_progress_bar, bool forces_exit);
  ~QueryMonitor();
  QueryMonitor(const QueryMonitor&) = delete;
  QueryMonitor& operator=(const QueryMonitor&) = delete;

  /// Erases the progress bar before other output. It reappears if a later query is slow.
  static void clear_progress_bar();
  /// If a signal was received, terminates the process with that signal.
  static void exit_if_signalled();

 private:
  void run_monitor_loop(const std::stop_token& stop_token, bool shows_progress_bar, bool forces_exit);

  QueryContext query_;
  ScopedTaskContext task_;
  std::jthread monitor_thread_;
};

}  // namespace tenon::cli
