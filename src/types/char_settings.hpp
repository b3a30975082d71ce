#pragma once

#include "common/settings.hpp"
#include "types/string_types.hpp"

namespace tenon {

/// Whether CHAR and VARCHAR mean STRING everywhere, as before Spark 3.1.
inline bool treats_char_as_string(const Settings& settings) {
  return settings.get_bool("spark.sql.legacy.charVarcharAsString");
}

/// Returns `type` for a schema that cannot have CHAR or VARCHAR. They are an error, unless they mean STRING.
inline DataType resolve_string_constraints(const DataType& type, const Settings& settings) {
  DataType unconstrained = remove_string_constraints(type);
  if (unconstrained != type && !treats_char_as_string(settings)) check_no_string_constraints(type);
  return unconstrained;
}

}  // namespace tenon
