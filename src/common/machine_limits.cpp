#include "common/machine_limits.hpp"

#include <absl/strings/str_split.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <vector>

namespace tenon {
namespace {

/// Returns the directories of this process's cgroup and of its ancestors, whose limits also apply. It covers cgroup v2
/// and the v1 hierarchy of `controller`.
std::vector<std::filesystem::path> list_cgroup_directories(const std::filesystem::path& root,
                                                           std::string_view controller) {
  std::vector<std::filesystem::path> directories;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string_view> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    const std::vector<std::string_view> controllers = absl::StrSplit(fields.at(1), ',', absl::SkipEmpty());
    if (!controllers.empty() && !std::ranges::contains(controllers, controller)) continue;
    const std::filesystem::path mount = root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller);
    for (std::filesystem::path group = fields.at(2);; group = group.parent_path()) {
      directories.push_back(mount / group.relative_path());
      if (!group.has_relative_path()) break;
    }
  }
  return directories;
}

}  // namespace

std::size_t get_available_memory(const std::filesystem::path& root) {
  auto byte_count = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const std::filesystem::path& directory : list_cgroup_directories(root, "memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (std::size_t limit = 0; std::ifstream(directory / name) >> limit) byte_count = std::min(byte_count, limit);
    }
  }
  return byte_count;
}

std::size_t get_available_cpu_count(const std::filesystem::path& root) {
  cpu_set_t affinity;
  std::int64_t cpu_count = sched_getaffinity(0, sizeof(affinity), &affinity) == 0 ? CPU_COUNT(&affinity) : 1;
  for (const std::filesystem::path& directory : list_cgroup_directories(root, "cpu")) {
    // Without a quota, v2 has "max" and v1 has -1.
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (!(std::ifstream(directory / "cpu.max") >> quota >> period)) {
      std::ifstream(directory / "cpu.cfs_quota_us") >> quota;
      std::ifstream(directory / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) cpu_count = std::min(cpu_count, (quota + period - 1) / period);
  }
  return static_cast<std::size_t>(cpu_count);
}

}  // namespace tenon
