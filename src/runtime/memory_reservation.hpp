#pragma once

#include <atomic>

#include "common/settings.hpp"

// The memory limit applies to the process's MemoryPool, so all queries and caches share it.
namespace tenon {

/// Returns true when allocated plus reserved bytes exceed 80% of `settings.memory_limit`. Callers then stop buffering.
bool is_under_memory_pressure(const Settings& settings);
/// Returns the bytes that one step, such as joining a partition, may plan to use. It is at least 1/16 of the limit, so
/// that every query makes progress.
std::size_t get_available_bytes(const Settings& settings);
/// Returns the size that a batch should not exceed, unless it has one row.
std::size_t get_max_batch_bytes(const Settings& settings);

/// Decides when an operator that buffers rows must spill. Thread-safe.
class MemoryReservation {
 public:
  /// The percentage of the limit that the process may use before this operator must spill.
  enum class SpillThreshold : std::uint8_t { Storage = 45, Execution = 70 };
  enum class ReservationResult : std::uint8_t {
    Granted,
    /// The threshold is exceeded, but this operator holds too little for spilling to help.
    BelowMinSpillSize,
    MustSpill,
  };

  MemoryReservation(SpillThreshold threshold, const Settings& settings);
  ~MemoryReservation() { release(); }
  MemoryReservation(const MemoryReservation&) = delete;
  MemoryReservation& operator=(const MemoryReservation&) = delete;

  /// Adds `allocated_bytes` that the operator already holds, and reserves `pending_bytes` that it will allocate.
  ReservationResult try_reserve(std::size_t allocated_bytes, std::size_t pending_bytes = 0);
  /// Called when the pending bytes have been allocated, or are no longer needed.
  void release();

 private:
  std::size_t spill_threshold_bytes_;
  std::size_t min_spill_bytes_;
  std::atomic<std::size_t> total_bytes_ = 0;
  std::atomic<std::size_t> pending_bytes_ = 0;
};

}  // namespace tenon
