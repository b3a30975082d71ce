#include "cli/query_monitor.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <utility>

#include "filesystem/commit_guard.hpp"

namespace tenon::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kTerminationSignals[] = {SIGINT, SIGTERM, SIGHUP};

std::atomic<int> received_signal = 0;
std::atomic<QueryContext*> monitored_query = nullptr;

std::mutex bar_mutex;
bool is_bar_visible = false;
Clock::time_point last_output_time;

/// `total_count` includes only the morsels of pipelines that have started.
void draw_progress_bar(std::int64_t finished_count, std::int64_t total_count, Clock::duration elapsed) {
  constexpr std::int64_t kBarWidth = 30;
  const std::scoped_lock lock(bar_mutex);
  if (finished_count >= total_count || Clock::now() - last_output_time < 1s) return;
  fmt::print(stderr, "\r[{:<{}}] {:3}% {}s\033[K",
             std::string(static_cast<std::size_t>(kBarWidth * finished_count / total_count), '#'), kBarWidth,
             100 * finished_count / total_count, elapsed / 1s);
  is_bar_visible = true;
}

}  // namespace

QueryMonitor::QueryMonitor(QueryLog* log, std::string title, bool shows_progress_bar, bool forces_exit) {
  query_.log = log;
  query_.title = std::move(title);
  received_signal = 0;
  task_->query = &query_;
  monitored_query = &query_;
  clear_progress_bar();
  struct sigaction cancel_action{};
  cancel_action.sa_handler = [](int signal) {
    received_signal = signal;
    if (QueryContext* query = monitored_query) query->cancel();
  };
  for (const int signal : kTerminationSignals) {
    // A signal that the parent process ignores, as under nohup, stays ignored.
    struct sigaction previous_action{};
    sigaction(signal, nullptr, &previous_action);
    if (previous_action.sa_handler != SIG_IGN) sigaction(signal, &cancel_action, nullptr);
  }
  monitor_thread_ = std::jthread([=, this](const std::stop_token& stop_token) {
    run_monitor_loop(stop_token, shows_progress_bar && isatty(STDERR_FILENO), forces_exit);
  });
}

QueryMonitor::~QueryMonitor() {
  monitor_thread_ = {};
  clear_progress_bar();
  monitored_query = nullptr;
  for (const int signal : kTerminationSignals) {
    if (std::signal(signal, SIG_DFL) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  if (received_signal != SIGINT) exit_if_signalled();
}

void QueryMonitor::run_monitor_loop(const std::stop_token& stop_token, bool shows_progress_bar, bool forces_exit) {
  const Clock::time_point start = Clock::now();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  int ticks_since_signal = 0;
  for (std::condition_variable_any timer;
       !timer.wait_for(lock, stop_token, 100ms, [&] { return stop_token.stop_requested(); });) {
    if (received_signal != 0 && forces_exit && ++ticks_since_signal > 8) exit_if_signalled();
    if (shows_progress_bar) draw_progress_bar(query_.finished_task_count, query_.task_count, Clock::now() - start);
  }
}

void QueryMonitor::clear_progress_bar() {
  const std::scoped_lock lock(bar_mutex);
  if (std::exchange(is_bar_visible, false)) fmt::print(stderr, "\r\033[K");
  last_output_time = Clock::now();
}

void QueryMonitor::exit_if_signalled() {
  if (const int signal = received_signal) {
    finish_commits_before_exit();
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    // PID 1 of a container ignores the default action.
    constexpr int kSignalStatusBase = 128;
    std::_Exit(kSignalStatusBase + signal);
  }
}

}  // namespace tenon::cli
