#pragma once

#include <span>
#include <vector>

#include "vector/gather.hpp"

// The two steps of PreparedArgs, for callers that may need only one.
namespace tenon {

/// Returns `args`, each flat or constant.
inline std::vector<Vector> flatten_dictionaries(std::span<const Vector> args) {
  std::vector<Vector> values;
  values.reserve(args.size());
  for (const Vector& arg : args) values.push_back(arg.is_dictionary() ? flatten(arg) : arg);
  return values;
}

/// Returns the mask of the rows in which none of `args` is NULL. It may be null for all rows.
inline Buffer intersect_validity(std::span<const Vector> args, std::size_t row_count) {
  Buffer validity;
  for (const Vector& arg : args) validity = intersect_validity(validity, get_flat_validity(arg), row_count);
  return validity;
}

}  // namespace tenon
