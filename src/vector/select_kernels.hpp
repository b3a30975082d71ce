#pragma once

#include "vector/vector.hpp"

namespace tenon {

/// Returns one validity byte for each row of `vector`, even if no row is NULL.
Buffer materialize_validity(const Vector& vector);
/// Returns the row of `if_true` where `mask` is 1, and of `if_false` where it is 0. The type must not be nested.
Vector select_by_mask(const std::uint8_t* mask, const Vector& if_true, const Vector& if_false);

}  // namespace tenon
