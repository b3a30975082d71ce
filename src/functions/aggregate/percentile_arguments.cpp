#include "functions/aggregate/percentile_arguments.hpp"

#include <algorithm>
#include <limits>

#include "casts/cast.hpp"
#include "types/decimal.hpp"
#include "vector/gather.hpp"

namespace tenon {

PercentileFractions get_percentile_fractions(CallSite& site) {
  const bool is_array = site.type(1) == TypeId::Array;
  const Vector argument = flatten(site.get_constant(1, is_array ? DataType::array(DoubleType) : DoubleType));
  const double* values = (is_array ? argument.child(0) : argument).data<double>();
  const IndexRange range = is_array ? argument.at<IndexRange>(0) : IndexRange{0, 1};
  PercentileFractions fractions{.values = {values + range.offset, values + range.end()}, .is_array = is_array};
  if (!std::ranges::all_of(fractions.values, [](double fraction) { return fraction >= 0 && fraction <= 1; }))
    site.throw_invalid_arguments("VALUE_OUT_OF_RANGE", "a percentage is from 0 to 1");
  return fractions;
}

void coerce_discrete_percentile_input(CallSite& site) {
  const DataType& type = site.type(0);
  if (!is_ansi_interval(type) && !is_numeric(type) && !is_datetime(type) && type != TypeId::Time)
    site.coerce(0, DoubleType);
}

Vector convert_to_doubles(const Vector& values) {
  if (values.type == TypeId::Double) return values;
  Vector doubles = Vector::allocate(DoubleType, values.size);
  doubles.validity = values.validity;
  visit_number(values.type, [&]<class T>(T) {
    const bool is_decimal = values.type == TypeId::Decimal;
    const int scale = values.type.scale();
    std::transform(values.data<T>(), values.data<T>() + values.size, doubles.data<double>(), [=](T value) {
      return is_decimal ? decimal_to_double(static_cast<int128>(value), scale) : static_cast<double>(value);
    });
  });
  return doubles;
}

Vector convert_doubles(const Vector& doubles, const DataType& type) {
  if (type == TypeId::Decimal) return cast_vector(doubles, type, Settings(), /*is_try=*/true);
  Vector values = Vector::allocate(type, doubles.size);
  values.validity = doubles.validity;
  visit_number(type, [&]<class T>(T) {
    std::transform(doubles.data<double>(), doubles.data<double>() + doubles.size, values.data<T>(), [](double value) {
      constexpr T kMaxValue = std::numeric_limits<T>::max();
      return std::is_integral_v<T> && value >= static_cast<double>(kMaxValue) ? kMaxValue : static_cast<T>(value);
    });
  });
  return values;
}

}  // namespace tenon
