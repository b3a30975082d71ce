#pragma once

#include "common/settings.hpp"
#include "vector/vector.hpp"

namespace tenon {

/// Applies CAST or TRY_CAST to `values` immediately.
Vector cast_vector(const Vector& values, const DataType& type, const Settings& settings, bool is_try = false);

}  // namespace tenon
