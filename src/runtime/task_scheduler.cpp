#include "runtime/task_scheduler.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <ranges>
#include <semaphore>
#include <system_error>
#include <thread>
#include <vector>

#include "runtime/operator_metrics.hpp"
#include "runtime/task_group.hpp"

namespace tenon {
namespace {

/// Each woken thread wakes this many more, so a short group does not pay for waking every thread.
constexpr std::size_t kWakeFanOut = 2;
/// A paused thread resumes after this long in any case, since it may hold a lock that a running thread needs.
constexpr std::chrono::milliseconds kMaxPause{100};

/// A TaskGroup that workers may join.
struct PostedGroup {
  bool can_be_joined() const { return !free_workers.empty() && tasks.has_unclaimed_tasks(); }

  TaskGroup& tasks;
  WorkerShare& share;
  /// Worker indices, the lowest last.
  std::vector<std::size_t> free_workers;
  /// Excludes the posting thread.
  std::size_t joined_count = 0;
  std::condition_variable all_left{};
};

/// The mutex is taken when a thread joins or leaves a group, or blocks. It is not taken for each task or batch.
class TaskScheduler {
 public:
  void add_share(WorkerShare& share) {
    const std::scoped_lock lock(mutex_);
    shares_.push_back(&share);
    change_running_count(share, 1);
  }

  void remove_share(WorkerShare& share) {
    Lock lock(mutex_);
    std::erase(shares_, &share);
    change_running_count(share, -1);
    wake_threads(lock);
  }

  void acquire_worker(WorkerShare& share) {
    const std::scoped_lock lock(mutex_);
    change_running_count(share, 1);
  }

  void release_worker(WorkerShare& share) {
    Lock lock(mutex_);
    change_running_count(share, -1);
    wake_threads(lock);
  }

  void pause_thread(WorkerShare& share) {
    Lock lock(mutex_);
    if (!share.should_yield) return;
    change_running_count(share, -1);
    ++paused_count_;
    worker_released_.wait_for(lock, kMaxPause, [&] { return can_start_worker(share); });
    --paused_count_;
    change_running_count(share, 1);
  }

  void run_group(TaskGroup& tasks, WorkerShare& share) {
    const auto workers = std::views::iota(1UZ, tasks.get_max_concurrency()) | std::views::reverse;
    PostedGroup group{.tasks = tasks, .share = share, .free_workers = std::ranges::to<std::vector>(workers)};
    Lock lock(mutex_);
    groups_.push_back(&group);
    wake_threads(lock);
    // The posting thread always works on its group, so the group finishes even if no other thread joins.
    tasks.run_tasks(0, [] { return false; });

    const ScopedOperatorTimer untimed(nullptr);
    lock.lock();
    std::erase(groups_, &group);
    if (group.joined_count == 0) return;
    change_running_count(share, -1);
    wake_threads(lock);
    lock.lock();
    group.all_left.wait(lock, [&] { return group.joined_count == 0; });
    change_running_count(share, 1);
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// Whether `share` is entitled to `worker_count` workers even if the other queries want all of theirs.
  bool is_within_fair_share(const WorkerShare& share, std::size_t worker_count) const {
    const std::size_t query_count = active_share_count_ + (share.running_count == 0 ? 1 : 0);
    return worker_count == 1 || worker_count * query_count <= worker_count_;
  }

  bool can_start_worker(const WorkerShare& share) const {
    return share.running_count < share.thread_count &&
           (running_count_ < worker_count_ || is_within_fair_share(share, share.running_count + 1));
  }

  void change_running_count(WorkerShare& changed, int delta) {
    changed.running_count += delta;
    running_count_ += delta;
    worker_count_ = 0;
    active_share_count_ = 0;
    for (const WorkerShare* share : shares_) {
      worker_count_ = std::max(worker_count_, share->thread_count);
      active_share_count_ += share->running_count > 0 ? 1 : 0;
    }
    for (WorkerShare* share : shares_) {
      const bool should_yield =
          share->running_count > share->thread_count || (running_count_ > worker_count_ && share->running_count > 0 &&
                                                         !is_within_fair_share(*share, share->running_count));
      if (should_yield != share->should_yield) share->should_yield = should_yield;
    }
    if (delta < 0 && paused_count_ > 0) worker_released_.notify_all();
  }

  /// Returns the oldest group of the query with the fewest workers, or null if no thread may start.
  PostedGroup* find_group() const {
    PostedGroup* best = nullptr;
    for (PostedGroup* group : groups_) {
      if (!group->can_be_joined() || !can_start_worker(group->share)) continue;
      if (!best || group->share.running_count < best->share.running_count) best = group;
    }
    return best;
  }

  /// Wakes or creates threads for the groups that can use them, and unlocks `lock`.
  void wake_threads(Lock& lock) {
    std::size_t demand = 0;
    if (const PostedGroup* group = find_group())
      demand =
          std::min({kWakeFanOut, group->free_workers.size(), group->share.thread_count - group->share.running_count});
    const std::size_t wake_count = demand - std::min(demand, waking_count_);
    waking_count_ += wake_count;
    // The most recently idle thread is first, since its caches and its allocator heap are warm.
    std::array<std::binary_semaphore*, kWakeFanOut> signals{};
    for (std::size_t i = 0; i < wake_count && !idle_threads_.empty(); ++i) {
      signals[i] = idle_threads_.back();
      idle_threads_.pop_back();
    }
    lock.unlock();
    for (std::size_t i = 0; i < wake_count; ++i) {
      if (signals[i]) {
        signals[i]->release();
      } else {
        create_thread();
      }
    }
  }

  void create_thread() {
    try {
      std::thread([this] { run_worker_loop(); }).detach();
    } catch (const std::system_error&) {
      // The process is at its thread limit. The threads that it has will finish the work.
      const std::scoped_lock lock(mutex_);
      --waking_count_;
    }
  }

  [[noreturn]] void run_worker_loop() {
    std::binary_semaphore signal(0);
    while (true) {
      Lock lock(mutex_);
      --waking_count_;
      while (PostedGroup* group = find_group()) join_group(*group, lock);
      idle_threads_.push_back(&signal);
      lock.unlock();
      signal.acquire();
    }
  }

  void join_group(PostedGroup& group, Lock& lock) {
    const std::size_t worker = group.free_workers.back();
    group.free_workers.pop_back();
    ++group.joined_count;
    change_running_count(group.share, 1);
    wake_threads(lock);
    group.tasks.run_tasks(worker, [&] { return group.share.should_yield.load(std::memory_order_relaxed); });

    lock.lock();
    change_running_count(group.share, -1);
    group.free_workers.push_back(worker);
    if (--group.joined_count == 0) group.all_left.notify_one();
  }

  std::mutex mutex_;
  std::vector<WorkerShare*> shares_;
  std::vector<PostedGroup*> groups_;
  std::vector<std::binary_semaphore*> idle_threads_;
  std::condition_variable worker_released_;
  std::size_t worker_count_ = 0;
  std::size_t running_count_ = 0;
  /// The shares with a running thread.
  std::size_t active_share_count_ = 0;
  /// The threads that were signalled or created, and have not yet looked for a group.
  std::size_t waking_count_ = 0;
  std::size_t paused_count_ = 0;
};

TaskScheduler& get_scheduler() {
  // Never destroyed, since its threads outlive main.
  static auto* const scheduler = new TaskScheduler;
  return *scheduler;
}

}  // namespace

ScopedWorkerShare::ScopedWorkerShare(std::size_t thread_count) : share_{.thread_count = thread_count} {
  if (get_task_context().share) return;
  get_scheduler().add_share(share_);
  task_.emplace()->share = &share_;
}

ScopedWorkerShare::~ScopedWorkerShare() {
  if (task_) get_scheduler().remove_share(share_);
}

ScopedBlockingRegion::ScopedBlockingRegion() : share_(get_task_context().share) {
  task_->share = nullptr;
  if (share_) get_scheduler().release_worker(*share_);
}

ScopedBlockingRegion::~ScopedBlockingRegion() {
  if (share_) get_scheduler().acquire_worker(*share_);
}

void run_task_group(TaskGroup& group) { get_scheduler().run_group(group, *get_task_context().share); }

void yield_worker() {
  WorkerShare* share = get_task_context().share;
  if (!share || !share->should_yield.load(std::memory_order_relaxed)) return;
  const ScopedOperatorTimer untimed(nullptr);
  get_scheduler().pause_thread(*share);
}

}  // namespace tenon
