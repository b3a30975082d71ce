#pragma once

#include "vector/vector.hpp"

namespace tenon {

/// Flattens `vector`. If it is an array or a map whose children have more entries than its rows reference, as after a
/// slice or a filter, drops the other entries. A kernel that processes entire children must call it first.
Vector flatten_referenced_entries(const Vector& vector);

}  // namespace tenon
