#pragma once

#include <cstddef>
#include <filesystem>

namespace tenon {

/// Returns the physical memory in bytes, or the limit of this process's cgroup if that is lower. /proc and /sys are
/// read under `root`.
std::size_t get_available_memory(const std::filesystem::path& root = "/");
/// Returns the number of CPUs in the affinity mask, or the cgroup's CPU quota, rounded up, if that is lower.
std::size_t get_available_cpu_count(const std::filesystem::path& root = "/");

}  // namespace tenon
