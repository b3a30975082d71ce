#include "vector/dictionary_builder.hpp"

#include "vector/hash.hpp"

namespace tenon {

RowIndex DictionaryBuilder::add(const StringView& text) {
  const auto hash = static_cast<std::uint32_t>(hash_string(text) >> 32);
  const auto find_slot = [&](std::size_t index, auto is_match) -> Slot& {
    const std::size_t mask = slots_.size() - 1;
    while (slots_[index & mask].code != kNoRow && !is_match(slots_[index & mask])) ++index;
    return slots_[index & mask];
  };
  Slot& slot =
      find_slot(hash, [&](const Slot& occupied) { return occupied.hash == hash && strings_[occupied.code] == text; });
  if (slot.code != kNoRow) return slot.code;
  const auto code = static_cast<RowIndex>(size());
  slot = {hash, code};
  values_.append(strings_.emplace_back(values_.copy_string(text)));
  string_bytes_ += text.size();
  if (size() * 4 > slots_.size()) {
    for (const Slot& old_slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 4))) {
      if (old_slot.code != kNoRow) find_slot(old_slot.hash, [](const Slot&) { return false; }) = old_slot;
    }
  }
  return code;
}

SelectionVector DictionaryBuilder::add_all(const Vector& strings) {
  SelectionVector codes(strings.size);
  if (!strings.is_dictionary()) {
    for (std::size_t row = 0; row < strings.size; ++row)
      codes[row] = strings.is_null(row) ? 0 : add(strings.at<StringView>(row));
    return codes;
  }
  if (source_dictionary_ != strings.children) {
    source_dictionary_ = strings.children;
    source_codes_ = SelectionVector(strings.dictionary().size, kNoRow);
  }
  const RowIndex* indices = strings.data<RowIndex>();
  const std::uint8_t* valid = strings.valid();
  RowIndex* source_codes = source_codes_.data();
  RowIndex* __restrict out = codes.data();
  for (std::size_t row = 0, size = strings.size; row < size; ++row) {
    RowIndex& code = source_codes[indices[row]];
    if (code == kNoRow && (!valid || valid[row])) code = add(strings.dictionary().data<StringView>()[indices[row]]);
    out[row] = code == kNoRow ? 0 : code;
  }
  return codes;
}

std::shared_ptr<const std::vector<Vector>> DictionaryBuilder::finish() {
  if (size() == 0) add(StringView());
  return std::make_shared<const std::vector<Vector>>(1, values_.finish());
}

}  // namespace tenon
