#include "runtime/memory_pool.hpp"

#include <gtest/gtest.h>

#include <random>

#include "common/settings.hpp"
#include "runtime/cpu_shards.hpp"
#include "runtime/parallel.hpp"

namespace tenon::test {
namespace {

TEST(MemoryPool, CountsAnAllocationInItsAncestorsEvenAfterItsPoolIsDestroyed) {
  const MemoryPool query(MemoryPool::get_process_pool(), 0);
  const MemoryPool sibling(query, 0);
  std::shared_ptr<std::byte> allocation;
  {
    const MemoryPool child(query, 1 << 20);
    allocation = child.allocate(640);
    EXPECT_EQ(child.get_peak_bytes(), 640);
  }
  EXPECT_EQ(query.get_allocated_bytes(), 640);
  EXPECT_EQ(sibling.get_allocated_bytes(), 0);
  allocation = nullptr;
  EXPECT_EQ(query.get_allocated_bytes(), 0);
  EXPECT_EQ(query.get_peak_bytes(), 640);
}

TEST(MemoryPool, IsAccurateToOneChunkForEachAccountWhenOtherThreadsFree) {
  constexpr std::size_t kChunkBytes = 4096;
  std::mt19937 random(1);
  for (const std::size_t thread_count : {1, 3, 16, 64}) {
    const MemoryPool query(MemoryPool::get_process_pool(), 0);
    std::vector<std::size_t> sizes(5000);
    for (std::size_t& size : sizes) size = 64 * (1 + random() % 20);
    std::size_t expected_bytes = 0;
    for (std::size_t i = 1; i < sizes.size(); i += 2) expected_bytes += sizes[i];

    std::vector<std::shared_ptr<std::byte>> allocations(sizes.size());
    {
      const MemoryPool child(query, kChunkBytes);
      parallel_for(thread_count, sizes.size(), [&](std::size_t i) { allocations[i] = child.allocate(sizes[i]); });
      parallel_for(thread_count, sizes.size() / 2, [&](std::size_t i) { allocations[2 * i] = nullptr; });
      EXPECT_NEAR(query.get_allocated_bytes(), expected_bytes, kChunkBytes * get_cpu_shard_count());
    }
    EXPECT_EQ(query.get_allocated_bytes(), expected_bytes);
  }
}

TEST(Admission, LowersTheThreadCountToWhatTheMemoryLimitCanHold) {
  Settings settings;
  settings.set("spark.tenon.threads", "64");
  for (const auto& [limit, expected] : {std::pair{"16m", 2}, {"256m", 8}, {"2g", 64}, {"64g", 64}}) {
    settings.set("spark.tenon.memoryLimit", limit);
    EXPECT_EQ(settings.thread_count, expected) << limit;
  }
  settings.set("spark.tenon.threads", "1");
  EXPECT_EQ(settings.thread_count, 1);
}

}  // namespace
}  // namespace tenon::test
