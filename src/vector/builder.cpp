#include "vector/builder.hpp"

#include <cstring>

#include "vector/gather.hpp"

namespace tenon {

VectorBuilder::VectorBuilder(DataType type, std::size_t initial_capacity)
    : type_(std::move(type)), byte_width_(get_byte_width(type_)) {
  for (const StructField& field : type_.fields()) children_.emplace_back(field.dataType);
  grow(initial_capacity);
}

void VectorBuilder::grow(std::size_t min_capacity) {
  check_row_count(min_capacity);
  capacity_ = std::max({min_capacity, capacity_ * 2, std::size_t{4}});
  Buffer values(capacity_ * byte_width_);
  std::copy_n(values_.as<char>(), size_ * byte_width_, values.as<char>());
  values_ = std::move(values);
  if (validity_) {
    const TypedBuffer<std::uint8_t> valid(capacity_, 1);
    std::copy_n(validity_.as<std::uint8_t>(), size_, valid.data());
    validity_ = valid.buffer();
  }
}

void VectorBuilder::append_integer(int128 value) {
  visit_number(type_, [&]<class T>(T) { append(static_cast<T>(value)); });
}

void VectorBuilder::append_null() {
  if (type_ == TypeId::Struct) {
    for (VectorBuilder& field : children_) field.append_null();
  }
  if (is_nested(type_)) {
    finish_nested_value();
  } else {
    visit_width(byte_width_, [&](auto zero) { append(zero); });
  }
  if (!validity_) validity_ = TypedBuffer<std::uint8_t>(capacity_, 1).buffer();
  validity_.as<std::uint8_t>()[size_ - 1] = 0;
}

void VectorBuilder::append_from(const Vector& source, std::size_t row) {
  if (source.is_null(row)) {
    append_null();
  } else if (is_stored_as_string(type_)) {
    append(heap_.copy(source.at<StringView>(row)));
  } else if (!is_nested(type_)) {
    visit_width(byte_width_, [&]<class T>(T) { append(source.at<T>(row)); });
  } else {
    const IndexRange range = source.get_child_range(row);
    for (std::size_t i = 0; i < children_.size(); ++i) {
      for (std::size_t entry = range.offset; entry < range.end(); ++entry)
        children_[i].append_from(source.child(i), entry);
    }
    finish_nested_value();
  }
}

void VectorBuilder::append_rows(const Vector& source, RowIndices rows) {
  if (type_ == TypeId::Struct && source.is_flat() && !source.validity) {
    for (std::size_t i = 0; i < children_.size(); ++i) children_[i].append_rows(source.child(i), rows);
    if (size_ + rows.size() > capacity_) grow(size_ + rows.size());
    size_ += rows.size();
    return;
  }
  if (is_nested(type_)) {
    for (const RowIndex row : rows) append_from(source, row);
    return;
  }
  if (rows.empty()) return;
  if (size_ + rows.size() > capacity_) grow(size_ + rows.size());
  const Vector selected = flatten(take(source, rows));
  std::memcpy(values_.as<char>() + size_ * byte_width_, selected.data<char>(), rows.size() * byte_width_);
  if (selected.validity && std::memchr(selected.valid(), 0, rows.size())) {
    if (!validity_) validity_ = TypedBuffer<std::uint8_t>(capacity_, 1).buffer();
    std::copy_n(selected.valid(), rows.size(), validity_.as<std::uint8_t>() + size_);
  }
  for (std::size_t i = 0, count = is_stored_as_string(type_) ? rows.size() : 0; i < count; ++i) {
    StringView& text = values_.as<StringView>()[size_ + i];
    text = selected.is_null(i) ? StringView() : heap_.copy(text);
  }
  size_ += rows.size();
}

void VectorBuilder::finish_nested_value() {
  if (type_ == TypeId::Struct) {
    if (size_ == capacity_) grow(size_ + 1);
    ++size_;
    return;
  }
  const std::size_t entry_count = children_[0].size();
  append(IndexRange{static_cast<RowIndex>(finished_entry_count_),
                    static_cast<RowIndex>(entry_count - finished_entry_count_)});
  finished_entry_count_ = entry_count;
}

void VectorBuilder::truncate(std::size_t size) {
  if (get_physical_type(type_) == PhysicalType::List)
    finished_entry_count_ = size == 0 ? 0 : values_.as<IndexRange>()[size - 1].end();
  for (VectorBuilder& child : children_) child.truncate(type_ == TypeId::Struct ? size : finished_entry_count_);
  if (validity_) std::fill(validity_.as<std::uint8_t>() + size, validity_.as<std::uint8_t>() + size_, 1);
  size_ = size;
}

Vector VectorBuilder::finish() const {
  Vector result{.type = type_, .size = size_, .values = values_, .validity = validity_, .string_owner = heap_.owner()};
  if (is_nested(type_)) {
    std::vector<Vector> children;
    for (const VectorBuilder& child : children_) children.push_back(child.finish());
    result.children = std::make_shared<const std::vector<Vector>>(std::move(children));
  }
  return result;
}

}  // namespace tenon
