#include "runtime/operator_metrics.hpp"

#include "runtime/cpu_shards.hpp"

namespace tenon {

OperatorMetrics::OperatorMetrics()
    : memory_pool_(MemoryPool::get_query_pool(), MemoryPool::get_query_pool().get_chunk_bytes()),
      shards_(get_cpu_shard_count()) {}

void OperatorMetrics::add_rows(std::size_t row_count) { shards_[get_cpu_shard()].row_count += row_count; }

void OperatorMetrics::add_time(std::chrono::nanoseconds time) { shards_[get_cpu_shard()].nanoseconds += time.count(); }

void OperatorMetrics::add_spilled_bytes(std::size_t byte_count) {
  shards_[get_cpu_shard()].spilled_bytes += byte_count;
}

OperatorTotals OperatorMetrics::get_totals() const {
  OperatorTotals totals{.peak_bytes = memory_pool_.get_peak_bytes()};
  for (const Shard& shard : shards_) {
    totals.row_count += shard.row_count;
    totals.time += std::chrono::nanoseconds(shard.nanoseconds);
    totals.spilled_bytes += shard.spilled_bytes;
  }
  // A running timer has subtracted its nested timers' time, and has not yet added its own.
  totals.time = std::max(totals.time, std::chrono::nanoseconds(0));
  return totals;
}

ScopedOperatorTimer::ScopedOperatorTimer(OperatorMetrics* metrics)
    : metrics_(metrics), outer_metrics_(get_task_context().metrics) {
  if (metrics_ == outer_metrics_) return;
  task_.emplace()->metrics = metrics_;
  start_ = std::chrono::steady_clock::now();
}

ScopedOperatorTimer::~ScopedOperatorTimer() {
  if (!task_) return;
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start_;
  if (metrics_) metrics_->add_time(elapsed);
  if (outer_metrics_) outer_metrics_->add_time(-elapsed);
}

}  // namespace tenon
