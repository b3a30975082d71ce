#include "execution/join/perfect_hash_table.hpp"

#include <bit>

#include "execution/join/bit_array.hpp"

namespace tenon {
namespace {

constexpr std::size_t kCacheResidentBytes = 256 << 10;

}  // namespace

PerfectHashTable::PerfectHashTable(std::uint64_t max_key, int partition_bits)
    : size_(max_key + 1), shift_(std::max(0, static_cast<int>(std::bit_width(max_key)) - partition_bits)) {}

void PerfectHashTable::allocate(std::span<const std::size_t>) {
  slots_ = SelectionVector(size_ + 1);
  slots_[size_] = kNoRow;
}

void PerfectHashTable::clear(std::size_t partition) {
  std::fill(&slots_[std::min<std::uint64_t>(partition << shift_, size_)],
            &slots_[std::min<std::uint64_t>((partition + 1) << shift_, size_)], kNoRow);
}

void PerfectHashTable::find(std::span<const std::uint64_t> keys, RowIndex* __restrict build_rows) const {
  const RowIndex* slots = slots_.data();
  const std::uint64_t sentinel_slot = size_;
  const std::size_t prefetch_distance =
      sentinel_slot * sizeof(RowIndex) > kCacheResidentBytes ? std::min(kPrefetchDistance, keys.size()) : 0;
  for (const std::uint64_t key : keys.first(prefetch_distance)) prefetch(slots + std::min(key, sentinel_slot));
  std::size_t i = 0;
  for (; prefetch_distance > 0 && i + prefetch_distance < keys.size(); ++i) {
    prefetch(slots + std::min(keys[i + prefetch_distance], sentinel_slot));
    build_rows[i] = slots[std::min(keys[i], sentinel_slot)];
  }
  for (; i < keys.size(); ++i) build_rows[i] = slots[std::min(keys[i], sentinel_slot)];
}

KeyBitmap::KeyBitmap(std::uint64_t max_key, const BatchTasks& tasks, KeyReader read_keys, const Settings& settings)
    : size_(max_key + 1), bits_(build_bit_array(BitmapLayout(), size_ / 64 + 1, tasks, read_keys, settings)) {}

void KeyBitmap::find(std::span<const std::uint64_t> keys, RowIndex* __restrict build_rows) const {
  const std::uint64_t* bits = bits_.data();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::uint64_t key = std::min(keys[i], size_);
    build_rows[i] = static_cast<RowIndex>((bits[key / 64] >> (key % 64)) & 1) - 1;
  }
}

}  // namespace tenon
