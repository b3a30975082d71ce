#pragma once

#include <algorithm>

#include "common/settings.hpp"

namespace tenon {

/// Returns the maximum row count of a scan's batch. Long sequential reads are much faster, so a batch of narrow rows
/// may be several times `batch_rows`, which covers an entire Parquet page.
inline std::size_t get_scan_batch_rows(std::size_t row_bytes, const Settings& settings) {
  const std::size_t target_bytes = std::min<std::size_t>(4 << 20, settings.memory_limit / settings.thread_count / 256);
  return std::clamp(target_bytes / (row_bytes + 1), settings.batch_rows, 5 * settings.batch_rows);
}

}  // namespace tenon
