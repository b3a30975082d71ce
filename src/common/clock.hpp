#pragma once

#include <chrono>
#include <cstdint>

namespace tenon {

/// Since the epoch.
inline std::int64_t get_current_millis() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()).time_since_epoch().count();
}

}  // namespace tenon
