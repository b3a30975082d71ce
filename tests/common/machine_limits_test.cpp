#include "common/machine_limits.hpp"

#include "support/support.hpp"

namespace tenon::test {
namespace {

constexpr std::size_t kMebibyte = 1 << 20;

class MachineLimits : public testing::Test {
 protected:
  void write_file(const std::string& name, std::string_view content) const {
    std::filesystem::create_directories(std::filesystem::path(root.get_path(name)).parent_path());
    root.write_file(name, content);
  }
  std::size_t get_memory() const { return get_available_memory(root.get_path()); }
  std::size_t get_cpu_count() const { return get_available_cpu_count(root.get_path()); }

  TempDirectory root;
  // The root directory is still empty here.
  const std::size_t physical_memory = get_memory();
  const std::size_t affinity_cpu_count = get_cpu_count();
};

TEST_F(MachineLimits, V2WithoutLimitsReturnsHostLimits) {
  write_file("proc/self/cgroup", "0::/job\n");
  write_file("sys/fs/cgroup/job/memory.max", "max\n");
  write_file("sys/fs/cgroup/job/cpu.max", "max 100000\n");
  EXPECT_GT(physical_memory, 0U);
  EXPECT_GT(affinity_cpu_count, 0U);
  EXPECT_EQ(get_memory(), physical_memory);
  EXPECT_EQ(get_cpu_count(), affinity_cpu_count);
}

TEST_F(MachineLimits, V2TakesTheLowestLimitOfAnyAncestor) {
  write_file("proc/self/cgroup", "0::/pod/job\n");
  write_file("sys/fs/cgroup/pod/memory.max", std::to_string(64 * kMebibyte));
  write_file("sys/fs/cgroup/pod/job/memory.max", std::to_string(128 * kMebibyte));
  write_file("sys/fs/cgroup/pod/cpu.max", "100000 100000\n");
  write_file("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  EXPECT_EQ(get_memory(), 64 * kMebibyte);
  EXPECT_EQ(get_cpu_count(), 1U);
}

TEST_F(MachineLimits, CpuQuotaIsRoundedUpAndNeverExceedsTheAffinityMask) {
  write_file("proc/self/cgroup", "0::/\n");
  for (const auto& [quota, cpu_count] : {std::pair(1'000, 1UZ), {150'000, 2UZ}, {900'000'000, 9000UZ}}) {
    write_file("sys/fs/cgroup/cpu.max", std::to_string(quota) + " 100000\n");
    EXPECT_EQ(get_cpu_count(), std::min(cpu_count, affinity_cpu_count)) << quota;
  }
}

TEST_F(MachineLimits, V1ReadsTheHierarchyOfEachController) {
  write_file("proc/self/cgroup", "5:cpuset:/other\n4:memory:/a\n3:cpu,cpuacct:/b\n1:name=systemd:/other\n");
  write_file("sys/fs/cgroup/memory/other/memory.limit_in_bytes", std::to_string(kMebibyte));
  write_file("sys/fs/cgroup/memory/a/memory.limit_in_bytes", std::to_string(32 * kMebibyte));
  write_file("sys/fs/cgroup/cpu/b/cpu.cfs_quota_us", "50000\n");
  write_file("sys/fs/cgroup/cpu/b/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(get_memory(), 32 * kMebibyte);
  EXPECT_EQ(get_cpu_count(), 1U);
}

TEST_F(MachineLimits, V1WithoutLimitsReturnsHostLimits) {
  write_file("proc/self/cgroup", "4:memory:/\n3:cpu,cpuacct:/\n");
  write_file("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  write_file("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  write_file("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(get_memory(), physical_memory);
  EXPECT_EQ(get_cpu_count(), affinity_cpu_count);
}

TEST_F(MachineLimits, V1ContainerCgroupIsMountedAtRoot) {
  write_file("proc/self/cgroup", "4:memory:/docker/abc\n");
  write_file("sys/fs/cgroup/memory/memory.limit_in_bytes", std::to_string(16 * kMebibyte));
  EXPECT_EQ(get_memory(), 16 * kMebibyte);
}

}  // namespace
}  // namespace tenon::test
