#pragma once

#include <optional>

#include "catalog/column_filter.hpp"

namespace tenon {

/// What metadata says about one column in a file, a row group or a page.
struct ValueStatistics {
  bool may_match(const ColumnFilter& filter) const;
  /// Returns true only if every row satisfies `filter`.
  bool all_match(const ColumnFilter& filter) const;

  std::size_t row_count;
  std::optional<std::size_t> null_count{};
  /// Two rows that bound the values in Spark's order. They do not bound NaN, which any FLOAT or DOUBLE column may have.
  std::optional<Vector> min_max{};
  /// Both bounds are values of the column, and no value is outside them.
  bool is_exact = false;
};

/// Returns whether the two rows of `min_max` are in order and not NaN. A writer that lets NaN into a bound may also
/// have missed other values.
bool are_valid_bounds(const Vector& min_max);

}  // namespace tenon
