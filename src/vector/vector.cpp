#include "vector/vector.hpp"

#include "vector/builder.hpp"
#include "vector/gather.hpp"

namespace tenon {

Vector Vector::allocate(DataType type, std::size_t size) {
  Buffer values(size * get_byte_width(type));
  return {.type = std::move(type), .size = size, .values = std::move(values)};
}

Vector Vector::make_null(const DataType& type, std::size_t size) {
  VectorBuilder builder(type);
  builder.append_null();
  return builder.finish().repeat_row(0, size);
}

Vector Vector::make_dictionary(std::shared_ptr<const std::vector<Vector>> dictionary, Buffer indices,
                               std::size_t size) {
  DataType type = dictionary->front().type;
  return {.type = std::move(type),
          .encoding = Encoding::Dictionary,
          .size = size,
          .values = std::move(indices),
          .children = std::move(dictionary)};
}

Vector Vector::make_nested(DataType type, std::size_t size, Buffer ranges, std::vector<Vector> children) {
  for (Vector& child : children) child = flatten(child);
  return {.type = std::move(type),
          .size = size,
          .values = std::move(ranges),
          .children = std::make_shared<const std::vector<Vector>>(std::move(children))};
}

Vector Vector::make_string_scalar(DataType type, std::string_view text) {
  StringHeap heap;
  Vector result = make_scalar(std::move(type), heap.copy(text));
  result.string_owner = heap.owner();
  return result;
}

int128 Vector::get_integer(std::size_t row) const {
  return visit_number(type, [&]<class T>(T) { return static_cast<int128>(at<T>(row)); });
}

Vector Vector::slice(std::size_t offset, std::size_t count) const {
  Vector result = *this;
  result.size = count;
  if (is_constant()) return result;
  result.values = values.slice(offset * (is_dictionary() ? sizeof(RowIndex) : get_byte_width(type)));
  result.validity = validity.slice(offset);
  if (type == TypeId::Struct) {
    std::vector<Vector> fields;
    for (const Vector& field : *children) fields.push_back(field.slice(offset, count));
    result.children = std::make_shared<const std::vector<Vector>>(std::move(fields));
  }
  return result;
}

Vector Vector::repeat_row(std::size_t row, std::size_t count) const {
  Vector result = is_dictionary() ? flatten(slice(row, 1)) : slice(row, 1);
  result.encoding = Encoding::Constant;
  result.size = count;
  return result;
}

Vector Vector::reinterpret_type(const DataType& target_type) const {
  Vector result = *this;
  result.type = target_type;
  if (children && type != target_type) {
    std::vector<Vector> new_children;
    for (std::size_t i = 0; i < children->size(); ++i) {
      new_children.push_back(child(i).reinterpret_type(is_dictionary() ? target_type : target_type.child(i)));
    }
    result.children = std::make_shared<const std::vector<Vector>>(std::move(new_children));
  }
  return result;
}

Batch Batch::slice(std::size_t offset, std::size_t count) const {
  Batch result{count};
  result.columns.reserve(columns.size());
  for (const Vector& column : columns) result.columns.push_back(column.slice(offset, count));
  return result;
}

Batch Batch::select(std::span<const std::size_t> column_indices) const {
  Batch result{row_count};
  result.columns.reserve(column_indices.size());
  for (const std::size_t column_index : column_indices) result.columns.push_back(columns[column_index]);
  return result;
}

std::size_t count_rows(std::span<const Batch> batches) {
  std::size_t row_count = 0;
  for (const Batch& batch : batches) row_count += batch.row_count;
  return row_count;
}

}  // namespace tenon
