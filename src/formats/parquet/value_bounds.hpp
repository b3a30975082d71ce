#pragma once

#include <optional>
#include <string>

#include "vector/vector.hpp"

// The minimum and the maximum that the writer records for a page or a column chunk.
namespace tenon {

/// Returns a flat vector of the minimum and the maximum of `vectors`, which have no NULL, or an empty one if they have
/// no row. Its strings reference those of `vectors`.
Vector compute_min_max(const DataType& type, std::span<const Vector> vectors);
/// As compute_min_max, for the entries of `dictionary` that `codes` refer to.
Vector compute_dictionary_min_max(const Vector& dictionary, std::span<const Vector> codes);

/// Returns a result of compute_min_max with its own copy of any strings. With `truncates`, those are as truncate_bounds
/// returns them, if it can.
Vector copy_bounds(const Vector& min_max, bool truncates);

/// Replaces long strings by shorter ones that bound the same values, and are valid UTF-8 if the originals are. Returns
/// nullopt if there is no such maximum.
std::optional<std::pair<std::string, std::string>> truncate_bounds(std::string_view min, std::string_view max);

}  // namespace tenon
