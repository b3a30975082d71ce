#pragma once

#include <cstdint>

#include "functions/sketches/item_codec.hpp"
#include "vector/string_heap.hpp"

namespace tenon {

/// The frequent items sketch of Apache DataSketches, with Spark's count of NULLs. When its table is full, it subtracts
/// the median count from all items. It has Java's hashes and probing, since they order items of equal counts.
class FrequentItems {
 public:
  static constexpr std::int32_t kMaxTrackedItemCount = 1'000'000;

  struct Estimate {
    /// Null for NULL. It is valid until the sketch changes.
    const StringView* item;
    std::int64_t count;
  };

  explicit FrequentItems(std::int32_t tracked_item_count);
  static FrequentItems deserialize(SketchReader reader, const ItemCodec& codec);
  void serialize(std::string& bytes, const ItemCodec& codec) const;

  std::size_t get_byte_count() const { return slots_.size() * sizeof(Slot) + string_byte_count_; }

  /// `hash` is from ItemCodec::hash_item.
  void insert(const StringView& item, std::uint32_t hash, std::int64_t count = 1) {
    if (slots_.empty()) slots_.resize(kMinSlotCount);
    total_count_ += count;
    Slot& slot = find_slot(item, hash);
    if (slot.count == 0) return fill_slot(slot, item, hash, count);
    slot.count += count;
  }
  void insert_null() { ++null_count_; }
  void merge(const FrequentItems& other);

  /// Returns at most `max_count` items, the most frequent first. Those that may be false positives are left out.
  TrackedVector<Estimate> find_top_items(std::size_t max_count) const;

 private:
  static constexpr std::size_t kMinSlotCount = 8;

  struct Slot {
    StringView item;
    /// 0 in a free slot.
    std::int64_t count = 0;
    std::uint32_t hash = 0;
  };

  Slot& find_slot(const StringView& item, std::uint32_t hash) {
    for (std::size_t index = hash;; ++index) {
      Slot& slot = slots_[index & (slots_.size() - 1)];
      if (slot.count == 0 || (slot.hash == hash && slot.item == item)) return slot;
    }
  }
  void fill_slot(Slot& slot, const StringView& item, std::uint32_t hash, std::int64_t count);
  StringView copy_item(const StringView& item);
  void grow_table();
  void purge_rare_items();
  /// Returns the used slots in an order that does not cluster when they are inserted into another table.
  TrackedVector<const Slot*> list_scattered_slots() const;

  TrackedVector<Slot> slots_;
  StringHeap heap_;
  std::size_t string_byte_count_ = 0;
  std::size_t max_slot_count_;
  std::size_t item_count_ = 0;
  std::int64_t total_count_ = 0;
  /// The sum of the purged medians, by which a slot's count can be too low.
  std::int64_t max_error_ = 0;
  std::int64_t null_count_ = 0;
};

}  // namespace tenon
