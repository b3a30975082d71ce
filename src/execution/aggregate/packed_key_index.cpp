#include "execution/aggregate/packed_key_index.hpp"

#include <bit>
#include <cstring>

#include "common/simd_dispatch.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

constexpr std::size_t kResizedSlotsPerWord = 2;
/// The hash table grows before a batch that could fill it beyond this.
constexpr std::size_t kMaxLoadPercent = 70;
/// An array this sparse is still no larger than a hash table.
constexpr std::size_t kMaxArrayElementsPerGroup = 16;

/// It is independent of hash_rows, whose high bits are equal within one partition of an aggregate.
std::uint64_t hash_word(std::uint64_t word) {
  word *= 0xD1342543DE82EF95;
  return std::rotl((word ^ (word >> 29)) * 0xBF58476D1CE4E5B9, 32);
}

}  // namespace

PackedKeyIndex::PackedKeyIndex(const std::vector<DataType>& types, std::size_t max_sparse_array_size)
    : packer_(types), max_sparse_array_size_(max_sparse_array_size) {}

std::size_t PackedKeyIndex::estimate_byte_count() const {
  const std::size_t index_bytes =
      array_.empty() ? words_.size() * kResizedSlotsPerWord * sizeof(Slot) : array_.size() * sizeof(RowIndex);
  return packer_.estimate_byte_count() + words_.size() * sizeof(std::uint64_t) + index_bytes;
}

std::optional<GroupLookup> PackedKeyIndex::find_or_insert(Vectors keys, std::size_t row_count) {
  const std::optional<std::vector<Vector>> integer_keys = packer_.encode_strings(keys);
  const KeyPacker::FitResult fit = integer_keys ? packer_.fit_fields(*integer_keys) : KeyPacker::FitResult::TooWide;
  if (!integer_keys || fit == KeyPacker::FitResult::TooWide) return std::nullopt;
  const std::size_t group_count = words_.size();
  check_row_count(group_count + row_count);
  const bool has_new_fields = fit == KeyPacker::FitResult::Changed;
  if (has_new_fields) packer_.convert_words(words_);
  if (has_new_fields || (array_.empty() && (group_count + row_count) * 100 > slots_.size() * kMaxLoadPercent))
    rebuild(row_count);

  const TypedBuffer<std::uint64_t> words = packer_.pack(*integer_keys, row_count);
  GroupLookup lookup = array_.empty() ? find_in_hash_table(words, static_cast<RowIndex>(group_count))
                                      : find_in_array(words, static_cast<RowIndex>(group_count));
  words_.resize(group_count + lookup.new_rows.size());
  std::ranges::transform(lookup.new_rows, words_.data() + group_count, [&](RowIndex row) { return words[row]; });
  return lookup;
}

void PackedKeyIndex::rebuild(std::size_t new_row_count) {
  const std::size_t capacity = std::max(words_.size() + new_row_count, reserved_group_count_);
  array_ = {};
  slots_ = {};
  if (packer_.get_max_word() < std::max(max_sparse_array_size_, capacity * kMaxArrayElementsPerGroup)) {
    array_ = SelectionVector(packer_.get_max_word() + 1, kNoRow);
    for (RowIndex group = 0; group < words_.size(); ++group) array_[words_[group]] = group;
  } else {
    slots_ = TypedBuffer<Slot>(std::bit_ceil(capacity * kResizedSlotsPerWord));
    std::memset(slots_.data(), 0xFF, slots_.size() * sizeof(Slot));
    find_in_hash_table(words_, 0);
  }
}

GroupLookup PackedKeyIndex::find_in_array(std::span<const std::uint64_t> words, RowIndex group_count) {
  GroupLookup lookup{.group_ids = SelectionVector(words.size())};
  RowIndex* __restrict array = array_.data();
  RowIndex* __restrict group_ids = lookup.group_ids.data();
  RowIndex max_group_id = 0;
  for (std::size_t row = 0; row < words.size(); ++row) {
    group_ids[row] = array[words[row]];
    max_group_id = std::max(max_group_id, group_ids[row]);
  }
  if (max_group_id != kNoRow) return lookup;

  // The missing rows are reduced in place to the first one of each word, without branches.
  const TypedBuffer<std::uint8_t> is_missing(words.size());
  transform_all(is_missing.data(), words.size(), [](RowIndex group_id) { return group_id == kNoRow; }, group_ids);
  lookup.new_rows = mask_to_indices(is_missing.data(), words.size());
  RowIndex new_count = 0;
  for (const RowIndex row : lookup.new_rows) {
    const RowIndex found_id = array[words[row]];
    array[words[row]] = group_ids[row] = std::min(found_id, group_count + new_count);
    lookup.new_rows[new_count] = row;
    new_count += found_id == kNoRow ? 1 : 0;
  }
  lookup.new_rows.truncate(new_count);
  return lookup;
}

GroupLookup PackedKeyIndex::find_in_hash_table(std::span<const std::uint64_t> words, RowIndex group_count) {
  constexpr std::size_t kPrefetchRows = 24;
  const std::size_t row_count = words.size();
  GroupLookup lookup{.group_ids = SelectionVector(row_count), .new_rows = SelectionVector(row_count)};
  Slot* __restrict slots = slots_.data();
  RowIndex* __restrict group_ids = lookup.group_ids.data();
  RowIndex* __restrict new_rows = lookup.new_rows.data();
  const std::size_t mask = slots_.size() - 1;
  // Until a row is looked up, its group id holds its home slot.
  transform_all(group_ids, row_count, [mask](std::uint64_t word) { return hash_word(word) & mask; }, words.data());
  RowIndex new_count = 0;
  for (RowIndex row = 0; row < row_count; ++row) {
    if (row + kPrefetchRows < row_count) __builtin_prefetch(&slots[group_ids[row + kPrefetchRows]]);
    const std::uint64_t word = words[row];
    std::size_t index = group_ids[row];
    // Whether the word is new is unpredictable, so only a collision takes a branch.
    while (std::min<std::uint64_t>(slots[index].word ^ word, ~slots[index].group_id) != 0) index = (index + 1) & mask;
    const RowIndex found_id = slots[index].group_id;
    group_ids[row] = std::min(found_id, group_count + new_count);
    slots[index] = {.word = word, .group_id = group_ids[row]};
    new_rows[new_count] = row;
    new_count += found_id == kNoRow ? 1 : 0;
  }
  lookup.new_rows.truncate(new_count);
  return lookup;
}

}  // namespace tenon
