#pragma once

#include <optional>
#include <span>

#include "vector/vector.hpp"

// Shared by the vector_ functions, whose vectors are arrays of FLOAT.
namespace tenon {

struct CallSite;

using FloatVector = std::span<const float>;

/// Returns nullopt if the array at `row`, which must not be NULL, has a NULL element.
std::optional<FloatVector> get_float_vector(const Vector& arrays, std::size_t row);
double compute_l2_norm(FloatVector vector);

/// Throws unless the argument at `index` is an ARRAY<FLOAT>. No other type is cast to it.
void require_float_vector(const CallSite& site, std::size_t index);
void check_same_dimension(std::string_view function, std::size_t left_size, std::size_t right_size);

}  // namespace tenon
