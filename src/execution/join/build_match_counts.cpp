#include "execution/join/build_match_counts.hpp"

#include <array>
#include <atomic>

namespace tenon {
namespace {

/// Keeps the counters of different copies in different cache lines.
constexpr std::size_t kPaddingCounterCount = 16;

std::size_t choose_copy_count(std::size_t row_count, double estimated_probe_row_count, const Settings& settings) {
  // Clearing and summing this many counters per batch row is cheap, even if few rows are probed.
  constexpr double kCheapCountersPerBatchRow = 512;
  constexpr std::size_t kMemoryLimitDivisor = 16;
  const std::size_t affordable_count = settings.memory_limit / kMemoryLimitDivisor / sizeof(std::int64_t);
  const double amortized_count =
      std::max(estimated_probe_row_count, kCheapCountersPerBatchRow * static_cast<double>(settings.batch_rows));
  const auto counter_count = static_cast<std::size_t>(std::min(amortized_count, static_cast<double>(affordable_count)));
  return std::clamp<std::size_t>(counter_count / (row_count + 1), 1, settings.thread_count);
}

void prefetch_counter(const std::int64_t* counters, RowIndices positions, std::size_t index) {
  constexpr std::size_t kLookaheadRowCount = 32;
  __builtin_prefetch(counters + positions[std::min(index + kLookaheadRowCount, positions.size() - 1)]);
}

/// Combines increments in a small direct-mapped cache, so that workers do not contend for a frequent key's counter.
void add_atomically(std::int64_t* counters, RowIndices positions) {
  struct PendingCount {
    RowIndex position = 0;
    RowIndex count = 0;
  };
  std::array<PendingCount, 64> pending_counts{};
  const auto flush = [counters](const PendingCount& pending) {
    if (pending.count > 0)
      std::atomic_ref(counters[pending.position]).fetch_add(pending.count, std::memory_order_relaxed);
  };
  for (std::size_t i = 0; i < positions.size(); ++i) {
    prefetch_counter(counters, positions, i);
    PendingCount& pending = pending_counts[positions[i] % pending_counts.size()];
    if (pending.position != positions[i]) flush(std::exchange(pending, {.position = positions[i]}));
    ++pending.count;
  }
  std::ranges::for_each(pending_counts, flush);
}

}  // namespace

BuildMatchCounts::BuildMatchCounts(const JoinTable& table, bool matches_whole_runs, double estimated_probe_row_count,
                                   const Settings& settings)
    : copy_count_(choose_copy_count(table.row_count(), estimated_probe_row_count, settings)),
      is_shared_(copy_count_ < settings.thread_count),
      stride_(table.row_count() + kPaddingCounterCount),
      counters_(make_filled_buffer<std::int64_t>(copy_count_ * stride_, 0, settings)) {
  if (matches_whole_runs && table.get_max_run_length() > 1) run_starts_ = table.compute_run_starts(settings);
}

void BuildMatchCounts::add(RowIndices positions, std::size_t worker_index) const {
  std::int64_t* counters = &counters_[worker_index % copy_count_ * stride_];
  if (is_shared_) return add_atomically(counters, positions);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    prefetch_counter(counters, positions, i);
    ++counters[positions[i]];
  }
}

TypedBuffer<std::int64_t> BuildMatchCounts::get_totals(std::size_t begin, std::size_t end) const {
  TypedBuffer<std::int64_t> totals(end - begin, 0);
  for (std::size_t copy = 0; copy < copy_count_; ++copy) {
    const std::int64_t* counters = &counters_[copy * stride_];
    for (std::size_t position = begin; position < end; ++position) {
      const std::size_t counted_position = run_starts_.empty() ? position : run_starts_[position];
      if (counted_position != kNoRow) totals[position - begin] += counters[counted_position];
    }
  }
  return totals;
}

}  // namespace tenon
