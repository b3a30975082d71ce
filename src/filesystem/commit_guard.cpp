#include "filesystem/commit_guard.hpp"

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>

namespace tenon {
namespace {

std::mutex mutex;
std::condition_variable state_changed;
std::size_t guarded_thread_count = 0;
bool is_exiting = false;
std::atomic<int> deferred_signal = 0;

void defer_signal(int signal) { deferred_signal = signal; }

void replace_termination_handlers(sighandler_t expected, sighandler_t replacement) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == expected) std::signal(signal, replacement);
  }
}

}  // namespace

CommitGuard::CommitGuard() : is_outermost_(get_task_context().is_cancellable) {
  task_->is_cancellable = false;
  if (!is_outermost_) return;
  std::unique_lock lock(mutex);
  state_changed.wait(lock, [] { return !is_exiting && deferred_signal == 0; });
  if (guarded_thread_count++ == 0) replace_termination_handlers(SIG_DFL, defer_signal);
}

CommitGuard::~CommitGuard() {
  if (!is_outermost_) return;
  const std::scoped_lock lock(mutex);
  if (--guarded_thread_count > 0) return;
  replace_termination_handlers(defer_signal, SIG_DFL);
  if (const int signal = deferred_signal.exchange(0)) kill(getpid(), signal);
  state_changed.notify_all();
}

void finish_commits_before_exit() {
  std::unique_lock lock(mutex);
  is_exiting = true;
  state_changed.wait(lock, [] { return guarded_thread_count == 0; });
}

}  // namespace tenon
