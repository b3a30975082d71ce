#pragma once

#include <arrow/type_fwd.h>

#include "tenon/types.hpp"

// Spark sends a VARIANT as an Arrow struct of two binary fields, and tags the one that has the metadata.
namespace tenon {

std::shared_ptr<arrow::DataType> make_variant_arrow_type();
bool is_variant_arrow_type(const arrow::DataType& type);
/// Returns the plain struct type of a `type` for which is_variant_arrow_type is true.
DataType get_variant_struct_type(const arrow::DataType& type);

}  // namespace tenon
