#include "runtime/task_scheduler.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <thread>
#include <vector>

#include "runtime/parallel.hpp"
#include "runtime/query_context.hpp"
#include "support/support.hpp"

// A failure of these tests is a deadlock: each waits for a task that only a correct scheduler starts.
namespace tenon::test {
namespace {

class TaskScheduler : public testing::TestWithParam<std::size_t> {};
INSTANTIATE_TEST_SUITE_P(Threads, TaskScheduler, testing::Values(2, 3, 16, 64));

TEST_P(TaskScheduler, RunsAsManyTasksAtOnceAsThereAreThreads) {
  std::latch all_started(static_cast<std::ptrdiff_t>(GetParam()));
  std::vector<std::atomic<int>> tasks_by_worker(GetParam());
  parallel_while(GetParam(), GetParam(), [&](std::size_t, std::size_t worker) {
    ++tasks_by_worker.at(worker);
    all_started.arrive_and_wait();
    return true;
  });
  for (const std::atomic<int>& task_count : tasks_by_worker) EXPECT_EQ(task_count, 1);
}

TEST_P(TaskScheduler, GivesTheWorkersOfABlockedQueryToAnother) {
  const auto thread_count = static_cast<std::ptrdiff_t>(GetParam());
  std::latch all_blocked(thread_count);
  std::latch unblock(1);
  const std::jthread stalled_query([&] {
    parallel_for(GetParam(), GetParam(), [&](std::size_t) {
      const ScopedBlockingRegion blocking;
      all_blocked.count_down();
      unblock.wait();
    });
  });
  all_blocked.wait();
  std::latch all_started(thread_count);
  parallel_for(GetParam(), GetParam(), [&](std::size_t) { all_started.arrive_and_wait(); });
  EXPECT_TRUE(all_started.try_wait());
  unblock.count_down();
}

TEST_P(TaskScheduler, GivesANewQueryHalfOfTheWorkersOfABusyOne) {
  std::latch all_busy(static_cast<std::ptrdiff_t>(GetParam()));
  std::atomic<bool> is_done = false;
  const std::jthread long_query([&] {
    parallel_for(GetParam(), GetParam(), [&](std::size_t) {
      all_busy.arrive_and_wait();
      while (!is_done) {
        yield_worker();
        std::this_thread::yield();
      }
    });
  });
  all_busy.wait();
  const std::size_t fair_count = GetParam() / 2;
  std::latch all_started(static_cast<std::ptrdiff_t>(fair_count));
  parallel_for(GetParam(), fair_count, [&](std::size_t) { all_started.arrive_and_wait(); });
  EXPECT_TRUE(all_started.try_wait());
  is_done = true;
}

TEST_P(TaskScheduler, RunsMoreBlockedTasksThanTheQueryHasWorkers) {
  const ScopedWorkerShare share(GetParam());
  const std::size_t request_count = 2 * GetParam();
  std::latch all_in_flight(static_cast<std::ptrdiff_t>(request_count));
  parallel_for(request_count, request_count, [&](std::size_t) {
    const ScopedBlockingRegion blocking;
    all_in_flight.arrive_and_wait();
  });
  EXPECT_TRUE(all_in_flight.try_wait());
}

TEST_P(TaskScheduler, RethrowsTheErrorOfTheLowestIndex) {
  const auto run_tasks = [&] {
    parallel_for(GetParam(), 1000, [](std::size_t index) {
      if (index >= 100) throw Error("TEST", "index " + std::to_string(index) + ".");
    });
  };
  EXPECT_TRUE(contains_all(get_error_message(run_tasks), {"index 100."}));
}

TEST_P(TaskScheduler, StopsNestedTasksWhenTheQueryIsCancelled) {
  QueryContext query;
  ScopedTaskContext task;
  task->query = &query;
  const auto run_tasks = [&] {
    parallel_for(GetParam(), SIZE_MAX / 2, [&](std::size_t index) {
      parallel_for(GetParam(), 4, [&](std::size_t) {
        if (index == 200) get_task_context().query->cancel();
      });
    });
  };
  EXPECT_TRUE(contains_all(get_error_message(run_tasks), {"OPERATION_CANCELED"}));
}

}  // namespace
}  // namespace tenon::test
