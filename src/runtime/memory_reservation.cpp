#include "runtime/memory_reservation.hpp"

#include <algorithm>

#include "runtime/memory_pool.hpp"

namespace tenon {
namespace {

constexpr std::size_t kPressurePercent = 80;
constexpr std::size_t kPlannablePercent = 75;
constexpr std::size_t kMinAvailableDivisor = 16;
constexpr std::size_t kMinSpillDivisor = 128;

std::atomic<std::size_t> process_pending_bytes = 0;

std::size_t get_committed_bytes() {
  return MemoryPool::get_process_pool().get_allocated_bytes() + process_pending_bytes.load(std::memory_order_relaxed);
}

std::size_t get_limit_percent(const Settings& settings, std::size_t percent) {
  return settings.memory_limit / 100 * percent;
}

}  // namespace

bool is_under_memory_pressure(const Settings& settings) {
  return get_committed_bytes() > get_limit_percent(settings, kPressurePercent);
}

std::size_t get_available_bytes(const Settings& settings) {
  const std::size_t plannable_bytes = get_limit_percent(settings, kPlannablePercent);
  return std::max(plannable_bytes - std::min(plannable_bytes, get_committed_bytes()),
                  settings.memory_limit / kMinAvailableDivisor);
}

std::size_t get_max_batch_bytes(const Settings& settings) {
  constexpr std::size_t kBatchesPerThread = 32;
  constexpr std::size_t kMaxBatchBytes = 16 << 20;
  // Rows up to this width always fill a batch.
  constexpr std::size_t kNarrowRowBytes = 64;
  return std::max(std::min(settings.memory_limit / settings.thread_count / kBatchesPerThread, kMaxBatchBytes),
                  kNarrowRowBytes * settings.batch_rows);
}

MemoryReservation::MemoryReservation(SpillThreshold threshold, const Settings& settings)
    : spill_threshold_bytes_(get_limit_percent(settings, static_cast<std::size_t>(threshold))),
      min_spill_bytes_(settings.memory_limit / kMinSpillDivisor) {}

MemoryReservation::ReservationResult MemoryReservation::try_reserve(std::size_t allocated_bytes,
                                                                    std::size_t pending_bytes) {
  if (pending_bytes > 0) {
    pending_bytes_ += pending_bytes;
    process_pending_bytes += pending_bytes;
  }
  const std::size_t total_bytes = total_bytes_ += allocated_bytes + pending_bytes;
  if (get_committed_bytes() <= spill_threshold_bytes_) return ReservationResult::Granted;
  return total_bytes <= min_spill_bytes_ ? ReservationResult::BelowMinSpillSize : ReservationResult::MustSpill;
}

void MemoryReservation::release() { process_pending_bytes -= pending_bytes_.exchange(0); }

}  // namespace tenon
