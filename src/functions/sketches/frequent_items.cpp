#include "functions/sketches/frequent_items.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <numbers>
#include <utility>

#include "functions/scalar/arithmetic.hpp"

namespace tenon {
namespace {

constexpr std::uint8_t kFrequentItemsVersion = 1;
constexpr std::uint8_t kFrequentItemsFamily = 10;
constexpr std::uint8_t kEmptyFlags = 5;
constexpr std::uint8_t kEmptyPreambleSize = 1;
constexpr std::uint8_t kFrequentItemsPreambleSize = 4;
constexpr int kMaxLogSlotCount = 21;

struct FrequentItemsHeader {
  /// In 8-byte words.
  std::uint8_t preamble_size;
  std::uint8_t version = kFrequentItemsVersion;
  std::uint8_t family = kFrequentItemsFamily;
  std::uint8_t log_max_slot_count;
  std::uint8_t log_slot_count;
  std::uint8_t flags;
  std::uint16_t unused = 0;
};

std::size_t get_capacity(std::size_t slot_count) { return slot_count / 4 * 3; }

std::int64_t add_counts(std::int64_t left, std::int64_t right) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) throw_overflow("BIGINT");
  return sum;
}

}  // namespace

FrequentItems::FrequentItems(std::int32_t tracked_item_count)
    : max_slot_count_(
          std::max(kMinSlotCount, std::bit_ceil((4 * static_cast<std::size_t>(tracked_item_count) + 2) / 3))) {}

StringView FrequentItems::copy_item(const StringView& item) {
  if (!item.is_inline()) string_byte_count_ += item.size();
  return heap_.copy(item);
}

void FrequentItems::fill_slot(Slot& slot, const StringView& item, std::uint32_t hash, std::int64_t count) {
  slot = {.item = copy_item(item), .count = count, .hash = hash};
  if (++item_count_ <= get_capacity(slots_.size())) return;
  if (slots_.size() < max_slot_count_) return grow_table();
  purge_rare_items();
}

void FrequentItems::grow_table() {
  for (const Slot& slot : std::exchange(slots_, TrackedVector<Slot>(2 * slots_.size()))) {
    if (slot.count > 0) find_slot(slot.item, slot.hash) = slot;
  }
}

void FrequentItems::purge_rare_items() {
  constexpr std::size_t kMaxSampleSize = 1024;
  const TypedBuffer<std::int64_t> sample(std::min(kMaxSampleSize, get_capacity(slots_.size())));
  for (std::size_t index = 0, size = 0; size < sample.size(); ++index) {
    if (slots_[index].count > 0) sample[size++] = slots_[index].count;
  }
  std::nth_element(sample.begin(), sample.begin() + sample.size() / 2, sample.end());
  const std::int64_t median = sample[sample.size() / 2];
  max_error_ += median;

  const StringHeap previous_heap = std::exchange(heap_, {});
  string_byte_count_ = 0;
  item_count_ = 0;
  // Starting at a free slot, each item moves only to a slot that was already visited.
  const auto first = static_cast<std::size_t>(std::ranges::find(slots_, 0, &Slot::count) - slots_.begin());
  for (std::size_t index = first; index < first + slots_.size(); ++index) {
    Slot& slot = slots_[index & (slots_.size() - 1)];
    const std::int64_t count = std::exchange(slot.count, 0) - median;
    if (count <= 0) continue;
    find_slot(slot.item, slot.hash) = {.item = copy_item(slot.item), .count = count, .hash = slot.hash};
    ++item_count_;
  }
}

TrackedVector<const FrequentItems::Slot*> FrequentItems::list_scattered_slots() const {
  const std::size_t stride = static_cast<std::size_t>(static_cast<double>(slots_.size()) / std::numbers::phi) | 1;
  TrackedVector<const Slot*> used_slots;
  used_slots.reserve(item_count_);
  for (std::size_t index = 0; used_slots.size() < item_count_; index += stride) {
    if (const Slot& slot = slots_[index & (slots_.size() - 1)]; slot.count > 0) used_slots.push_back(&slot);
  }
  return used_slots;
}

void FrequentItems::merge(const FrequentItems& other) {
  const std::int64_t total_count = add_counts(total_count_, other.total_count_);
  for (const Slot* slot : other.list_scattered_slots()) insert(slot->item, slot->hash, slot->count);
  total_count_ = total_count;
  max_error_ += other.max_error_;
  null_count_ = add_counts(null_count_, other.null_count_);
}

TrackedVector<FrequentItems::Estimate> FrequentItems::find_top_items(std::size_t max_count) const {
  TrackedVector<Estimate> estimates;
  for (const Slot* slot : list_scattered_slots()) {
    if (slot->count >= max_error_) estimates.push_back({.item = &slot->item, .count = slot->count + max_error_});
  }
  if (null_count_ > 0) estimates.push_back({.item = nullptr, .count = null_count_});
  std::ranges::stable_sort(estimates, std::greater(), &Estimate::count);
  estimates.resize(std::min(estimates.size(), max_count));
  return estimates;
}

void FrequentItems::serialize(std::string& bytes, const ItemCodec& codec) const {
  const bool is_empty = item_count_ == 0;
  const auto get_log = [](std::size_t slot_count) { return static_cast<std::uint8_t>(std::countr_zero(slot_count)); };
  append_little_endian(bytes,
                       FrequentItemsHeader{.preamble_size = is_empty ? kEmptyPreambleSize : kFrequentItemsPreambleSize,
                                           .log_max_slot_count = get_log(max_slot_count_),
                                           .log_slot_count = get_log(std::max(slots_.size(), kMinSlotCount)),
                                           .flags = is_empty ? kEmptyFlags : std::uint8_t{0}});
  if (!is_empty) append_little_endian(bytes, std::uint64_t{item_count_}, total_count_, max_error_);
  TrackedVector<StringView> items;
  items.reserve(item_count_);
  for (const Slot& slot : slots_) {
    if (slot.count == 0) continue;
    append_little_endian(bytes, slot.count);
    items.push_back(slot.item);
  }
  codec.write_items(items, bytes);
  append_big_endian(bytes, null_count_);
}

FrequentItems FrequentItems::deserialize(SketchReader reader, const ItemCodec& codec) {
  const auto header = reader.read<FrequentItemsHeader>();
  reader.check(header.family == kFrequentItemsFamily && header.version == kFrequentItemsVersion,
               "it is not a sketch of frequent items");
  const bool is_empty = (header.flags & kEmptyFlags) != 0;
  reader.check(header.preamble_size == (is_empty ? kEmptyPreambleSize : kFrequentItemsPreambleSize) &&
                   header.log_slot_count <= header.log_max_slot_count && header.log_max_slot_count <= kMaxLogSlotCount,
               "its header is invalid");
  FrequentItems sketch(0);
  sketch.max_slot_count_ = std::max(kMinSlotCount, std::size_t{1} << header.log_max_slot_count);
  if (!is_empty) {
    const std::size_t item_count = static_cast<std::uint32_t>(reader.read<std::uint64_t>());
    const auto total_count = reader.read<std::int64_t>();
    sketch.max_error_ = reader.read<std::int64_t>();
    reader.check(sketch.max_error_ >= 0 && sketch.max_error_ <= total_count, "its error is out of range");
    const std::string_view counts = reader.read_bytes(item_count * sizeof(std::int64_t));
    sketch.slots_.resize(std::max(kMinSlotCount, std::size_t{1} << header.log_slot_count));
    reader.check(item_count <= get_capacity(sketch.slots_.size()), "it has too many items");
    codec.read_items(reader, item_count, [&](std::size_t index, std::string_view item) {
      const auto count = load<std::int64_t>(&counts[index * sizeof(std::int64_t)]);
      reader.check(count > 0 && count <= total_count - sketch.max_error_ - sketch.total_count_,
                   "a count is out of range");
      sketch.insert(StringView(item), codec.hash_item(item), count);
    });
    sketch.total_count_ = total_count;
  }
  sketch.null_count_ = std::byteswap(reader.read<std::int64_t>());
  return sketch;
}

}  // namespace tenon
