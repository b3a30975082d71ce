#include <cmath>

#include "api/dataframe_state.hpp"
#include "common/errors.hpp"
#include "tenon/functions.hpp"

namespace tenon {

DataFrame sample_range(const DataFrame& dataframe, double lower, double upper, std::optional<std::int64_t> seed) {
  // A sum of weights can exceed 1 by a rounding error.
  if (!(upper - lower >= 0 && upper <= 1 + 1e-6))
    throw_error("INVALID_PARAMETER_VALUE.DOUBLE", "The sample fraction must be between 0 and 1, but is {}.",
                upper - lower);
  const Column random = call_function("rand", seed ? Columns{*seed} : Columns{});
  return dataframe.filter(lower == 0 ? random < upper
                                     : call_function("between", {random, lower, std::nextafter(upper, 0.0)}));
}

DataFrame sort_deterministically(const DataFrame& dataframe) {
  const StructType schema = dataframe.schema();
  const std::vector<Column> columns = get_columns_by_position(dataframe);
  std::vector<Column> keys;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (is_orderable(schema.fields[i].dataType)) keys.push_back(columns[i]);
  }
  return keys.empty() ? dataframe : dataframe.sortWithinPartitions(keys);
}

DataFrame DataFrame::sample(double fraction, std::optional<std::int64_t> seed) const {
  return sample_range(*this, 0, fraction, seed);
}

DataFrame DataFrame::sample(bool withReplacement, double fraction, std::optional<std::int64_t> seed) const {
  if (!withReplacement) return sample(fraction, seed);
  const Column copy_count = call_function("(poisson)", seed ? Columns{fraction, *seed} : Columns{fraction});
  return apply_relation(
             *this,
             ast::LateralView{explode(call_function("array_repeat", {lit(true), copy_count})).tree(), false, "", {}})
      .select(get_columns_by_position(*this));
}

}  // namespace tenon
