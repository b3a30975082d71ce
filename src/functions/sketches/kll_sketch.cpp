#include "functions/sketches/kll_sketch.hpp"

#include <fmt/format.h>

#include <cmath>
#include <ranges>
#include <span>

#include "functions/scalar/arithmetic.hpp"
#include "vector/compare.hpp"
#include "vector/hash.hpp"
#include "vector/text/format.hpp"

namespace tenon {
namespace {

constexpr std::uint8_t kMinLevelCapacity = 8;
constexpr std::size_t kMaxLevelCount = 61;

constexpr std::uint8_t kKllFamily = 15;
constexpr std::uint8_t kShortPreambleSize = 2;
constexpr std::uint8_t kFullPreambleSize = 5;
constexpr std::uint8_t kKllVersion = 1;
constexpr std::uint8_t kSingleItemVersion = 2;
constexpr std::uint8_t kKllEmptyFlag = 1;
constexpr std::uint8_t kSingleItemFlag = 4;

struct KllHeader {
  /// In 4-byte words. A sketch of at most one item has the short preamble.
  std::uint8_t preamble_size = kShortPreambleSize;
  std::uint8_t version = kKllVersion;
  std::uint8_t family = kKllFamily;
  std::uint8_t flags = 0;
  std::uint16_t k = 0;
  std::uint8_t min_level_capacity = kMinLevelCapacity;
  std::uint8_t unused = 0;
};

/// Returns `k` * (2/3)^`depth`, rounded. The format depends on it, since it omits the size of the top level.
std::size_t get_level_capacity(int k, std::size_t depth) {
  constexpr std::size_t kMaxDepth = 30;
  auto numerator = 2 * static_cast<std::uint64_t>(k);
  std::uint64_t denominator = 1;
  for (std::size_t i = 0; i < std::min(depth, kMaxDepth); ++i) {
    numerator *= 2;
    denominator *= 3;
  }
  return std::max<std::size_t>(kMinLevelCapacity, (numerator / denominator + 1) / 2);
}

/// Both `source` and `target` are sorted.
void merge_sorted(std::span<const std::int64_t> source, TrackedVector<std::int64_t>& target) {
  std::size_t target_count = target.size();
  std::size_t source_count = source.size();
  target.resize(target_count + source_count);
  while (source_count > 0 && target_count > 0) {
    const bool takes_target = target[target_count - 1] > source[source_count - 1];
    target[target_count + source_count - 1] = std::max(target[target_count - 1], source[source_count - 1]);
    target_count -= takes_target ? 1 : 0;
    source_count -= takes_target ? 0 : 1;
  }
  std::ranges::copy(source.first(source_count), target.begin());
}

std::size_t get_item_size(TypeId type) { return type == TypeId::Float ? sizeof(float) : sizeof(std::int64_t); }

void write_item(std::string& bytes, std::int64_t item, TypeId type) {
  if (type == TypeId::Float) return append_little_endian(bytes, from_ordered_integer<float>(item));
  if (type == TypeId::Double) return append_little_endian(bytes, from_ordered_integer<double>(item));
  append_little_endian(bytes, item);
}

std::int64_t read_item(SketchReader& reader, TypeId type) {
  if (type == TypeId::Float) return to_ordered_integer(reader.read<float>());
  if (type == TypeId::Double) return to_ordered_integer(reader.read<double>());
  return reader.read<std::int64_t>();
}

std::string format_item(std::int64_t item, TypeId type) {
  char text[kMaxScalarTextLength];
  if (type == TypeId::Float) return {text, write_floating(text, from_ordered_integer<float>(item))};
  if (type == TypeId::Double) return {text, write_floating(text, from_ordered_integer<double>(item))};
  return std::to_string(item);
}

}  // namespace

void KllSketch::set_level_count(std::size_t level_count) {
  levels_.resize(level_count);
  capacity_ = 0;
  for (std::size_t i = 0; i < level_count; ++i) {
    levels_[i].capacity = get_level_capacity(k_, level_count - 1 - i);
    capacity_ += levels_[i].capacity;
  }
}

void KllSketch::make_space() {
  if (levels_.empty()) return set_level_count(1);
  compact_level();
}

void KllSketch::compact_level() {
  std::size_t index = 0;
  while (levels_[index].items.size() < levels_[index].capacity) ++index;
  if (index + 1 == levels_.size()) set_level_count(index + 2);
  TrackedVector<std::int64_t>& items = levels_[index].items;
  const std::size_t pair_count = items.size() / 2;
  if (index == 0) std::ranges::sort(std::span(items).first(2 * pair_count));
  // The choice is pseudorandom, so that errors cancel, but the same input gives the same sketch.
  const std::size_t offset = mix_hash(mix_hash(count_ + index) ^ items[0]) >> 63;
  for (std::size_t i = 0; i < pair_count; ++i) items[i] = items[2 * i + offset];
  merge_sorted(std::span(items).first(pair_count), levels_[index + 1].items);
  items[0] = items.back();
  items.resize(items.size() % 2);
  item_count_ -= pair_count;
}

void KllSketch::merge(const KllSketch& other) {
  if (other.count_ == 0) return;
  std::int64_t total_count = 0;
  if (__builtin_add_overflow(count_, other.count_, &total_count)) throw_overflow("BIGINT");
  for (const std::int64_t item : std::views::reverse(other.levels_[0].items)) insert(item);
  if (other.levels_.size() > levels_.size()) set_level_count(other.levels_.size());
  for (std::size_t i = 1; i < other.levels_.size(); ++i) {
    merge_sorted(other.levels_[i].items, levels_[i].items);
    item_count_ += other.levels_[i].items.size();
  }
  count_ = total_count;
  min_item_ = std::min(min_item_, other.min_item_);
  max_item_ = std::max(max_item_, other.max_item_);
  if (other.levels_.size() > 1) min_k_ = std::min(min_k_, other.min_k_);
  while (item_count_ > capacity_) compact_level();
}

TrackedVector<KllSketch::RankedItem> KllSketch::rank_items() const {
  TrackedVector<RankedItem> ranked;
  ranked.reserve(item_count_ + 2);
  for (std::size_t i = 0; i < levels_.size(); ++i) {
    for (const std::int64_t item : levels_[i].items) ranked.push_back({.item = item, .rank = std::int64_t{1} << i});
  }
  std::ranges::sort(ranked, {}, &RankedItem::item);
  for (std::size_t i = 1; i < ranked.size(); ++i) ranked[i].rank += ranked[i - 1].rank;
  if (ranked.back().item < max_item_) {
    --ranked.back().rank;
    ranked.push_back({.item = max_item_, .rank = count_});
  }
  if (ranked.front().item > min_item_) ranked.insert(ranked.begin(), {.item = min_item_, .rank = 1});
  return ranked;
}

void KllSketch::serialize(std::string& bytes, TypeId type) const {
  const auto k = static_cast<std::uint16_t>(k_);
  if (count_ == 0) return append_little_endian(bytes, KllHeader{.flags = kKllEmptyFlag, .k = k});
  if (count_ == 1) {
    append_little_endian(bytes, KllHeader{.version = kSingleItemVersion, .flags = kSingleItemFlag, .k = k});
    return write_item(bytes, min_item_, type);
  }
  append_little_endian(bytes, KllHeader{.preamble_size = kFullPreambleSize, .k = k}, count_,
                       static_cast<std::uint16_t>(min_k_), static_cast<std::uint16_t>(levels_.size()));
  // The offsets are those of an array of `capacity_` items that is filled from its end.
  std::size_t offset = capacity_ - item_count_;
  for (const Level& level : levels_) {
    append_little_endian(bytes, static_cast<std::uint32_t>(offset));
    offset += level.items.size();
  }
  write_item(bytes, min_item_, type);
  write_item(bytes, max_item_, type);
  for (const std::int64_t item : std::views::reverse(levels_[0].items)) write_item(bytes, item, type);
  for (const Level& level : std::span(levels_).subspan(1)) {
    for (const std::int64_t item : level.items) write_item(bytes, item, type);
  }
}

void KllSketch::read_levels(SketchReader& reader, TypeId type) {
  count_ = reader.read<std::int64_t>();
  min_k_ = reader.read<std::uint16_t>();
  const std::size_t level_count = static_cast<std::uint8_t>(reader.read<std::uint16_t>());
  reader.check(level_count > 0 && level_count <= kMaxLevelCount, "its level count is out of range");
  set_level_count(level_count);
  std::vector<std::size_t> offsets(level_count + 1, capacity_);
  for (std::size_t& offset : std::span(offsets).first(level_count)) offset = reader.read<std::uint32_t>();
  reader.check(std::ranges::is_sorted(offsets), "its levels overlap");
  item_count_ = capacity_ - offsets[0];
  reader.check_remaining((item_count_ + 2) * get_item_size(type));
  min_item_ = read_item(reader, type);
  max_item_ = read_item(reader, type);
  int128 total_weight = 0;
  for (std::size_t i = 0; i < level_count; ++i) {
    levels_[i].items.resize(offsets[i + 1] - offsets[i]);
    for (std::int64_t& item : levels_[i].items) item = read_item(reader, type);
    total_weight += int128{levels_[i].items.size()} << i;
  }
  reader.check(total_weight == count_, "its count differs from the weight of its items");
  std::ranges::reverse(levels_[0].items);
}

KllSketch KllSketch::deserialize(SketchReader reader, TypeId type) {
  const auto header = reader.read<KllHeader>();
  reader.check(header.family == kKllFamily, "it is not a KLL sketch");
  const bool is_full = header.preamble_size == kFullPreambleSize && header.version == kKllVersion;
  const bool is_empty = header.preamble_size == kShortPreambleSize && header.version == kKllVersion;
  const bool has_single_item = header.preamble_size == kShortPreambleSize && header.version == kSingleItemVersion;
  reader.check((is_full || is_empty || has_single_item) && is_empty == ((header.flags & kKllEmptyFlag) != 0) &&
                   header.k >= kMinK && header.min_level_capacity == kMinLevelCapacity,
               "its header is invalid");
  KllSketch sketch(header.k);
  if (has_single_item) sketch.insert(read_item(reader, type));
  if (is_full) sketch.read_levels(reader, type);
  return sketch;
}

std::string KllSketch::describe(TypeId type) const {
  // The empirical rank errors of DataSketches, at a confidence of 99%.
  const double rank_error = 2.296 / std::pow(min_k_, 0.9723);
  const double histogram_error = 2.446 / std::pow(min_k_, 0.9433);
  const std::size_t level_count = std::max<std::size_t>(levels_.size(), 1);
  const std::size_t capacity = levels_.empty() ? k_ : capacity_;
  std::string compact_bytes;
  serialize(compact_bytes, type);
  const std::string_view floating_name = type == TypeId::Float ? "Floats" : "Doubles";
  std::string text = fmt::format("\n### KllKll{}Sketch Summary:\n", type == TypeId::Long ? "Longs" : floating_name);
  const auto append_field = [&](std::string_view name, const auto& value) {
    text += fmt::format("   {:<23}: {}\n", name, value);
  };
  append_field("K", k_);
  append_field("Dynamic min K", min_k_);
  append_field("M", int{kMinLevelCapacity});
  append_field("N", count_);
  append_field("Epsilon", fmt::format("{:.3f}%", 100 * rank_error));
  append_field("Epsilon PMF", fmt::format("{:.3f}%", 100 * histogram_error));
  append_field("Empty", count_ == 0);
  append_field("Estimation Mode", level_count > 1);
  append_field("Levels", level_count);
  append_field("Level 0 Sorted", false);
  append_field("Capacity Items", capacity);
  append_field("Retained Items", item_count_);
  append_field("Free Space", capacity - item_count_);
  append_field("ReadOnly", false);
  append_field("Updatable Storage Bytes",
               (kFullPreambleSize + level_count + 1) * sizeof(std::uint32_t) + (capacity + 2) * get_item_size(type));
  append_field("Compact Storage Bytes", compact_bytes.size());
  append_field("Min Item", count_ == 0 ? "NaN" : format_item(min_item_, type));
  append_field("Max Item", count_ == 0 ? "NaN" : format_item(max_item_, type));
  return text + "### End sketch summary\n";
}

}  // namespace tenon
