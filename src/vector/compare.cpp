#include "vector/compare.hpp"

#include "common/simd_dispatch.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

template <class T>
void mask_equal_flat_rows(const Vector& left, const Vector& right, std::uint8_t* __restrict equal_mask) {
  const T* left_values = left.data<T>();
  const T* right_values = right.data<T>();
  const std::size_t size = left.size;
  const Buffer validity = intersect_validity(left.validity, right.validity, size);
  const std::uint8_t* both_valid_mask = validity.as<std::uint8_t>();
  if constexpr (std::is_same_v<T, StringView>) {
    // The non-inline strings of `right` are usually scattered in memory.
    constexpr std::size_t kPrefetchRows = 48;
    for (std::size_t i = 0; i < size; ++i) {
      if (i + kPrefetchRows < size && !right_values[i + kPrefetchRows].is_inline()) {
        prefetch(right_values[i + kPrefetchRows].data());
        prefetch(right_values[i + kPrefetchRows].data() + right_values[i + kPrefetchRows].size() - 1);
      }
      equal_mask[i] &= (both_valid_mask && !both_valid_mask[i]) || left_values[i] == right_values[i];
    }
  } else {
    run_vectorized([=] {
      for (std::size_t i = 0; i < size; ++i)
        equal_mask[i] &= (both_valid_mask ? both_valid_mask[i] ^ 1 : 0) | is_equal(left_values[i], right_values[i]);
    });
  }
  for (std::size_t i = 0; both_valid_mask && i < size; ++i) equal_mask[i] &= left.is_null(i) == right.is_null(i);
}

}  // namespace

int compare_values(const Vector& left, std::size_t left_row, const Vector& right, std::size_t right_row) {
  const bool left_null = left.is_null(left_row);
  const bool right_null = right.is_null(right_row);
  if (left_null || right_null) return static_cast<int>(right_null) - static_cast<int>(left_null);
  if (!is_nested(left.type)) {
    return visit_scalar(left.type, [&]<class T>(T) {
      const T& left_value = left.at<T>(left_row);
      const T& right_value = right.at<T>(right_row);
      return is_equal(left_value, right_value) ? 0 : is_less(left_value, right_value) ? -1 : 1;
    });
  }
  const IndexRange left_range = left.get_child_range(left_row);
  const IndexRange right_range = right.get_child_range(right_row);
  for (std::size_t entry = 0; entry < std::min(left_range.size, right_range.size); ++entry) {
    for (std::size_t i = 0; i < left.children->size(); ++i) {
      if (const int order =
              compare_values(left.child(i), left_range.offset + entry, right.child(i), right_range.offset + entry))
        return order;
    }
  }
  return left_range.size == right_range.size ? 0 : left_range.size < right_range.size ? -1 : 1;
}

void mask_equal_rows(const Vector& left, const Vector& right, std::uint8_t* equal_mask) {
  if (is_nested(left.type)) {
    for (std::size_t i = 0; i < left.size; ++i) equal_mask[i] = equal_mask[i] && compare_values(left, i, right, i) == 0;
    return;
  }
  visit_scalar(left.type, [&]<class T>(T) { mask_equal_flat_rows<T>(flatten(left), flatten(right), equal_mask); });
}

}  // namespace tenon
