#pragma once

#include "functions/registry.hpp"

namespace tenon {

/// The second argument of a percentile function: one number from 0 to 1, or an array of them.
struct PercentileFractions {
  DataType get_result_type(const DataType& value_type) const {
    return is_array ? DataType::array(value_type, false) : value_type;
  }

  std::vector<double> values;
  bool is_array;
};

PercentileFractions get_percentile_fractions(CallSite& site);
/// For a function that returns one of its inputs: casts the first argument to DOUBLE unless it is stored as a number.
void coerce_discrete_percentile_input(CallSite& site);

/// Converts flat numbers, or the integers that store dates, times and intervals, to doubles.
Vector convert_to_doubles(const Vector& values);
/// The inverse of convert_to_doubles. An integer that was rounded beyond its type's range becomes the maximum.
Vector convert_doubles(const Vector& doubles, const DataType& type);

}  // namespace tenon
