#pragma once

#include <span>

#include "vector/vector.hpp"

// A shredded variant is stored as a group of its `metadata`, a `typed_value` for the values that have the expected
// type, and a `value` for the others. Each field of a typed object, and the element of a typed array, is again such a
// group, without the metadata.
namespace tenon {

inline constexpr const char* kVariantTypedValueField = "typed_value";

/// Returns whether `type` is a variant, or a struct that has one outside of any array or map.
bool has_shreddable_variant(const DataType& type);

struct ShreddingLimits {
  /// The leaf columns of all variants of a file.
  std::int64_t max_column_count;
  std::int64_t max_depth;
};

/// Returns `schema` with a group in place of each such variant whose values in the first rows of `batches` have a
/// common type. As in Spark, an object's field is shredded if it occurs once for every ten variants.
StructType infer_shredded_schema(const StructType& schema, std::span<const Batch> batches, ShreddingLimits limits);

/// Returns whether `type` is a group that infer_shredded_schema has made for a whole variant.
bool is_shredded_variant(const DataType& type);
/// Returns whether the field `index` of the nested type `parent` is written as REQUIRED, and not as OPTIONAL.
bool is_required_parquet_field(const DataType& parent, std::size_t index);

}  // namespace tenon
