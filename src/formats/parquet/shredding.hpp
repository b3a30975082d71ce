#pragma once

#include "vector/vector.hpp"

namespace tenon {

/// Complete rows of one leaf column, with one entry in `values` for each level. An undefined value is NULL.
struct LeafSlice {
  /// A constant only if it is NULL.
  Vector values;
  std::size_t row_count = 0;
  /// One byte for each entry. Both are unset for a flat column, whose validity is its definition level.
  Buffer definition_levels{};
  Buffer repetition_levels{};
};

/// Returns a slice for each leaf of `column`, in the order of the Parquet schema.
std::vector<LeafSlice> shred_column(const Vector& column);

}  // namespace tenon
