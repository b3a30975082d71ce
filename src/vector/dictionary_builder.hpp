#pragma once

#include "vector/builder.hpp"

namespace tenon {

/// Assigns consecutive codes to distinct strings, in order of first occurrence.
class DictionaryBuilder {
 public:
  explicit DictionaryBuilder(DataType type) : values_(std::move(type)) {}

  RowIndex add(const StringView& text);
  /// Returns the code of each row of `strings`, which may have any encoding. NULL rows get an arbitrary valid code.
  SelectionVector add_all(const Vector& strings);

  std::size_t size() const { return values_.size(); }
  std::size_t string_bytes() const { return string_bytes_; }
  /// Returns the dictionary in the form that Vector::make_dictionary takes.
  std::shared_ptr<const std::vector<Vector>> finish();

 private:
  struct Slot {
    std::uint32_t hash = 0;
    RowIndex code = kNoRow;
  };

  VectorBuilder values_;
  std::vector<StringView> strings_;
  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::size_t string_bytes_ = 0;
  /// The most recent input dictionary, and the codes of those of its entries that rows have referenced.
  std::shared_ptr<const std::vector<Vector>> source_dictionary_;
  SelectionVector source_codes_;
};

}  // namespace tenon
