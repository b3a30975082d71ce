#include "vector/select_kernels.hpp"

#include "common/simd_dispatch.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

Buffer select_values(const std::uint8_t* mask, const Buffer& if_true, const Buffer& if_false, std::size_t width,
                     std::size_t size) {
  Buffer result(size * width);
  visit_width(width, [&]<class T>(T) {
    const auto select = [](std::uint8_t condition, T first, T second) { return condition ? first : second; };
    transform_all(result.as<T>(), size, select, mask, if_true.as<T>(), if_false.as<T>());
  });
  return result;
}

}  // namespace

Buffer materialize_validity(const Vector& vector) {
  const Buffer valid = get_flat_validity(vector);
  return valid ? valid : TypedBuffer<std::uint8_t>(vector.size, 1).buffer();
}

Vector select_by_mask(const std::uint8_t* mask, const Vector& if_true, const Vector& if_false) {
  const Vector flat_true = flatten(if_true);
  const Vector flat_false = flatten(if_false);
  Vector result{.type = flat_true.type, .size = flat_true.size};
  result.values =
      select_values(mask, flat_true.values, flat_false.values, get_byte_width(flat_true.type), flat_true.size);
  if (flat_true.validity || flat_false.validity) {
    result.validity =
        select_values(mask, materialize_validity(flat_true), materialize_validity(flat_false), 1, flat_true.size);
  }
  StringHeap heap;
  heap.retain(flat_true.string_owner);
  heap.retain(flat_false.string_owner);
  result.string_owner = heap.owner();
  return result;
}

}  // namespace tenon
