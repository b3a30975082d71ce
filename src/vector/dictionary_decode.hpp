#pragma once

#include "vector/gather.hpp"

namespace tenon {

/// A scan may return numeric columns dictionary-encoded, as files store them, so that rows that the next filter removes
/// are never decoded. Only the scan and the filter above it see such columns.
inline void decode_numeric_dictionary(Vector& column) {
  if (column.is_dictionary() && !is_string_or_binary(column.type)) column = flatten(column);
}

inline Batch decode_numeric_dictionaries(Batch batch) {
  for (Vector& column : batch.columns) decode_numeric_dictionary(column);
  return batch;
}

}  // namespace tenon
