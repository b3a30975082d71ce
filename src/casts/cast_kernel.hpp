#pragma once

#include "casts/converters.hpp"
#include "common/settings.hpp"
#include "plan/expr.hpp"

namespace tenon {

struct CastMode {
  CastRules rules;
  /// A value that cannot be converted raises an error instead of becoming NULL.
  bool throws_on_failure;
  /// A value that loses digits raises an error.
  bool throws_on_precision_loss = false;
};

CastMode get_cast_mode(const Settings& settings, bool is_try);
/// Throws if the types cannot be cast.
Kernel make_cast_kernel(const DataType& source_type, const DataType& target_type, const CastMode& mode);
/// Returns the conversion of TRY_CAST, or an empty function if the types cannot be cast.
Converter find_try_converter(const DataType& source_type, const DataType& target_type, const TimeZone& zone);
bool is_infallible_cast(const DataType& source_type, const DataType& target_type);
bool can_lose_precision(const DataType& source_type, const DataType& target_type);

}  // namespace tenon
