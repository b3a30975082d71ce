#pragma once

#include <sched.h>

#include <algorithm>
#include <bit>
#include <thread>

// A counter that every worker updates is split into shards, indexed by CPU, so that updates share no cache line.
namespace tenon {

inline std::size_t get_cpu_shard_count() {
  constexpr unsigned kMaxShardCount = 128;
  static const std::size_t shard_count = std::bit_ceil(std::min(std::thread::hardware_concurrency(), kMaxShardCount));
  return shard_count;
}

/// The thread may migrate after the call, so a shard must still be updated atomically.
inline std::size_t get_cpu_shard() { return static_cast<std::size_t>(sched_getcpu()) & (get_cpu_shard_count() - 1); }

}  // namespace tenon
