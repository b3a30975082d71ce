#pragma once

#include "vector/vector.hpp"

namespace tenon {

/// Converts `column` to `shredded_type`, which infer_shredded_schema has derived from its type. As in Spark, a number
/// takes the scale of its `typed_value` if that loses no digit. Throws MALFORMED_VARIANT.
Vector shred_variants(const Vector& column, const DataType& shredded_type);

}  // namespace tenon
