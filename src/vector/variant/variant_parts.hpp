#pragma once

#include <optional>

#include "vector/vector.hpp"

// Arrow and Parquet hold the value and the metadata of a variant as two binary fields of a struct.
namespace tenon {

inline constexpr const char* kVariantValueField = "value";
inline constexpr const char* kVariantMetadataField = "metadata";

/// Returns metadata that records its own size, as that of a stored variant must. The same reads fail on it as on
/// `metadata`.
std::string_view delimit_variant_metadata(std::string_view metadata);

/// Returns the struct of a value and then its metadata, neither of which is nullable.
const DataType& get_variant_parts_type();
/// Returns a flat vector of that type, which shares the bytes of `variants`.
Vector split_variants(const Vector& variants);
/// `parts` is a flat struct that has the two fields, in any order. Malformed bytes are an error only when they are
/// read.
Vector join_variants(const Vector& parts);

/// Returns the index of the field `name` of the struct `type`, if it has one.
std::optional<std::size_t> find_variant_part(const DataType& type, std::string_view name);

}  // namespace tenon
