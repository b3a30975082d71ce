#pragma once

#include "formats/parquet/file_schema.hpp"

// Reads variants from Parquet, where they may be shredded: split into typed columns and a remainder.
namespace tenon {

/// Returns the parts to read of the variant `group`, whose fields have `storage_type`, and appends their leaves to
/// `leaf_indices`. If `required_keys` is a struct, the variants need only the object fields that it names. Throws
/// unless the group follows the variant shredding specification.
DataType select_variant_parts(const FileSchema::Field& group, const DataType& storage_type,
                              const DataType& required_keys, std::vector<int>& leaf_indices);
/// `parts` has a type that select_variant_parts has returned.
Vector assemble_variants(const Vector& parts);

}  // namespace tenon
