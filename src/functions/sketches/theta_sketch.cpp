#include "functions/sketches/theta_sketch.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

namespace tenon {
namespace {

void sort_entries(ThetaSketch& sketch) {
  if (!std::ranges::is_sorted(sketch.entries, {}, &ThetaEntry::hash))
    std::ranges::sort(sketch.entries, {}, &ThetaEntry::hash);
}

/// Returns the entries of `left` for which `get_summary(summary, summary in right or null)` returns a summary.
template <class GetSummary>
ThetaSketch join_sketches(ThetaSketch left, ThetaSketch right, GetSummary get_summary) {
  sort_entries(left);
  sort_entries(right);
  ThetaSketch result{.theta = std::min(left.theta, right.theta), .is_empty = false};
  auto match = right.entries.begin();
  for (const ThetaEntry& entry : left.entries) {
    if (entry.hash >= result.theta) break;
    while (match != right.entries.end() && match->hash < entry.hash) ++match;
    const bool has_match = match != right.entries.end() && match->hash == entry.hash;
    if (const std::optional<Summary> summary = get_summary(entry.summary, has_match ? &match->summary : nullptr))
      result.entries.push_back({.hash = entry.hash, .summary = *summary});
  }
  return result;
}

}  // namespace

Summary SummaryOperation::get_identity() const {
  const bool is_integer = type == SummaryType::Integer;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (mode) {
    case SummaryMode::Sum: return {0, mode};
    case SummaryMode::Min: return {is_integer ? std::numeric_limits<std::int32_t>::max() : kInfinity, mode};
    case SummaryMode::Max: return {is_integer ? std::numeric_limits<std::int32_t>::min() : -kInfinity, mode};
    case SummaryMode::AlwaysOne: return {1, mode};
  }
  std::unreachable();
}

Summary SummaryOperation::apply(Summary summary, double value) const {
  if (mode == SummaryMode::Min) summary.value = std::min(summary.value, value);
  if (mode == SummaryMode::Max) summary.value = std::max(summary.value, value);
  if (mode != SummaryMode::Sum) return summary;
  summary.value += value;
  // A sum of integers wraps around.
  if (type == SummaryType::Integer) summary.value = static_cast<std::int32_t>(static_cast<std::int64_t>(summary.value));
  return summary;
}

ThetaSketch intersect_sketches(ThetaSketch left, ThetaSketch right, SummaryOperation operation) {
  if (left.is_empty || right.is_empty) return {};
  return join_sketches(std::move(left), std::move(right), [operation](Summary summary, const Summary* match) {
    return match ? std::optional(operation.combine(summary, *match)) : std::nullopt;
  });
}

ThetaSketch subtract_sketch(ThetaSketch left, ThetaSketch right) {
  if (left.is_empty) return {};
  ThetaSketch result = join_sketches(std::move(left), std::move(right), [](Summary summary, const Summary* match) {
    return match ? std::nullopt : std::optional(summary);
  });
  result.is_empty = result.entries.empty() && result.is_exact();
  return result;
}

void ThetaUnion::insert(const ThetaEntry& entry) {
  if (std::size_t{4} * used_slot_count_ >= 3 * hashes_.size()) rebuild_table();
  const std::size_t mask = hashes_.size() - 1;
  std::size_t slot = entry.hash & mask;
  while (hashes_[slot] != 0 && hashes_[slot] != entry.hash) slot = (slot + 1) & mask;
  const bool is_new = hashes_[slot] == 0;
  hashes_[slot] = entry.hash;
  used_slot_count_ += is_new ? 1 : 0;
  if (!summaries_.empty())
    summaries_[slot] = is_new ? entry.summary : operation_.combine(summaries_[slot], entry.summary);
}

void ThetaUnion::merge(const ThetaSketch& sketch) {
  theta_ = std::min(theta_, sketch.theta);
  for (const ThetaEntry& entry : sketch.entries) {
    if (accepts(entry.hash)) insert(entry);
  }
}

ThetaSketch ThetaUnion::select_entries() const {
  ThetaSketch sketch{.theta = theta_};
  sketch.entries.reserve(used_slot_count_);
  for (std::size_t slot = 0; slot < hashes_.size(); ++slot) {
    if (accepts(hashes_[slot]))
      sketch.entries.push_back({.hash = hashes_[slot], .summary = summaries_.empty() ? Summary() : summaries_[slot]});
  }
  if (sketch.entries.size() > max_entry_count_) {
    std::ranges::nth_element(sketch.entries, sketch.entries.begin() + max_entry_count_, {}, &ThetaEntry::hash);
    sketch.theta = sketch.entries[max_entry_count_].hash;
    sketch.entries.resize(max_entry_count_);
  }
  sketch.is_empty = sketch.entries.empty() && sketch.is_exact();
  return sketch;
}

void ThetaUnion::rebuild_table() {
  constexpr std::size_t kMinSlotCount = 4;
  const ThetaSketch sketch = select_entries();
  const std::size_t slot_count = std::max(kMinSlotCount, std::bit_ceil(2 * sketch.entries.size()));
  hashes_.assign(slot_count, 0);
  if (operation_.type != SummaryType::None) summaries_.resize(slot_count);
  used_slot_count_ = 0;
  merge(sketch);
}

ThetaSketch ThetaUnion::get_result() const {
  ThetaSketch sketch = select_entries();
  sort_entries(sketch);
  return sketch;
}

}  // namespace tenon
