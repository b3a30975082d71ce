#pragma once

#include "casts/row_map.hpp"
#include "common/calendar.hpp"

namespace tenon {

/// Takes a flat vector. A value that cannot be converted becomes NULL; cast.cpp decides whether that is an error.
using Converter = std::function<Vector(const Vector&)>;

struct CastRules {
  /// Whether the ANSI conversion rules apply. TRY_CAST follows them too.
  bool ansi;
  TimeZone zone;
  /// As a string, a struct or a map is in square brackets, and a NULL inside a nested value is omitted.
  bool has_legacy_nested_text = false;
};

template <class In, class Body>
Converter make_row_converter(DataType type, Body body) {
  return
      [type = std::move(type), body](const Vector& input) { return map_rows<In>(type, {&input, 1}, input.size, body); };
}

Converter chain_converters(Converter first, Converter second);

// Each returns an empty function for a pair of types that it does not convert.
Converter make_number_converter(const DataType& source_type, const DataType& target_type, const CastRules& rules);
Converter make_time_converter(const DataType& source_type, const DataType& target_type, const CastRules& rules);
Converter make_time_of_day_converter(const DataType& source_type, const DataType& target_type, const CastRules& rules);
Converter make_string_parser(const DataType& target_type, const CastRules& rules);
Converter make_string_formatter(const CastRules& rules);

}  // namespace tenon
