#include "runtime/resident_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace tenon {

namespace {

/// The resident size is read after each such fraction of the limit has been allocated.
constexpr std::size_t kCheckIntervalDivisor = 64;
constexpr std::size_t kMinCheckIntervalBytes = 1 << 20;
/// A purge follows the last only after the resident size has grown by this fraction of the limit. Memory that cannot be
/// purged, such as that of a host program, then does not cause a purge at every check.
constexpr std::size_t kMinGrowthDivisor = 16;

}  // namespace

std::size_t read_anonymous_resident_bytes() {
  std::size_t mapped_page_count = 0;
  std::size_t resident_page_count = 0;
  std::size_t file_page_count = 0;
  std::ifstream("/proc/self/statm") >> mapped_page_count >> resident_page_count >> file_page_count;
  return (resident_page_count - file_page_count) * static_cast<std::size_t>(getpagesize());
}

void ResidentMemoryLimiter::prepare_growth(std::size_t byte_count) {
  const std::size_t limit_bytes = limit_bytes_.load(std::memory_order_relaxed);
  const std::size_t unchecked_bytes = unchecked_bytes_ += byte_count;
  if (unchecked_bytes < std::max(limit_bytes / kCheckIntervalDivisor, kMinCheckIntervalBytes)) return;
  // Other threads wait here during a purge, so that they do not outrun it.
  const std::scoped_lock lock(mutex_);
  unchecked_bytes_ = 0;
  const std::size_t resident_bytes = read_anonymous_resident_bytes();
  baseline_bytes_ = std::min(baseline_bytes_, resident_bytes);
  if (resident_bytes + byte_count <= std::max(limit_bytes, baseline_bytes_ + limit_bytes / kMinGrowthDivisor)) return;
  purge_();
  baseline_bytes_ = read_anonymous_resident_bytes();
}

}  // namespace tenon
