#include "runtime/parallel.hpp"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <thread>

namespace tenon {
namespace {

TEST(Parallel, NestedConcurrentLoopsRunEachTaskOnceWithDistinctWorkerIndices) {
  constexpr std::size_t kThreadCount = 3;
  std::atomic<std::size_t> total = 0;
  std::atomic<int> conflict_count = 0;
  const auto run_inner_loop = [&](std::size_t count) {
    std::array<std::atomic<bool>, kThreadCount> is_busy{};
    parallel_while(kThreadCount, count, [&](std::size_t index, std::size_t worker) {
      conflict_count += is_busy.at(worker).exchange(true);
      parallel_for(kThreadCount, 4, [&](std::size_t) { total += index; });
      is_busy.at(worker) = false;
      return true;
    });
  };
  const auto run_outer_loop = [&] {
    for (int iteration = 0; iteration < 200; ++iteration)
      parallel_for(kThreadCount, 3, [&](std::size_t task) { run_inner_loop(10 * task); });
  };
  std::thread other_thread(run_outer_loop);
  run_outer_loop();
  other_thread.join();
  EXPECT_EQ(total, 2 * 200 * 4 * (45 + 190));
  EXPECT_EQ(conflict_count, 0);
}

}  // namespace
}  // namespace tenon
