#include "catalog/value_statistics.hpp"

#include <limits>

#include "vector/compare.hpp"

namespace tenon {
namespace {

Vector make_nan(const DataType& type) {
  return visit_floating(type,
                        [&]<class T>(T) { return Vector::make_scalar(type, std::numeric_limits<T>::quiet_NaN()); });
}

}  // namespace

bool ValueStatistics::may_match(const ColumnFilter& filter) const {
  if (filter.matches_null() && null_count != 0) return true;
  if (filter.op == ColumnFilter::Operator::IsNull || null_count == row_count) return false;
  if (!min_max || filter.may_match_range(min_max->slice(0, 1), min_max->slice(1, 1))) return true;
  return is_floating(min_max->type) && filter.may_match_range(make_nan(min_max->type), make_nan(min_max->type));
}

bool ValueStatistics::all_match(const ColumnFilter& filter) const {
  if (null_count == row_count) return filter.matches_null();
  if (null_count != 0 && !filter.matches_null()) return false;
  if (filter.op == ColumnFilter::Operator::IsNotNull) return true;
  return min_max &&
         filter.matches_entire_range(min_max->slice(0, 1),
                                     is_floating(min_max->type) ? make_nan(min_max->type) : min_max->slice(1, 1));
}

bool are_valid_bounds(const Vector& min_max) {
  return compare_values(min_max, 0, min_max, 1) <= 0 &&
         !(is_floating(min_max.type) && compare_values(min_max, 1, make_nan(min_max.type), 0) == 0);
}

}  // namespace tenon
