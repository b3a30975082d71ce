#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

namespace tenon {

/// Returns the size of the process's resident pages that no file backs.
std::size_t read_anonymous_resident_bytes();

/// The allocator keeps freed pages resident for reuse, and with many threads it often takes fresh ones instead. This
/// purges the freed pages whenever the resident size would otherwise pass the memory limit. Thread-safe.
class ResidentMemoryLimiter {
 public:
  constexpr explicit ResidentMemoryLimiter(void (*purge)()) : purge_(purge) {}

  void set_limit(std::size_t limit_bytes) { limit_bytes_.store(limit_bytes, std::memory_order_relaxed); }
  /// Called before `byte_count` more bytes are written to.
  void prepare_growth(std::size_t byte_count);

 private:
  void (*purge_)();
  std::atomic<std::size_t> limit_bytes_ = SIZE_MAX;
  std::atomic<std::size_t> unchecked_bytes_ = 0;
  std::mutex mutex_;
  /// The lowest resident size since the last purge.
  std::size_t baseline_bytes_ = 0;
};

}  // namespace tenon
