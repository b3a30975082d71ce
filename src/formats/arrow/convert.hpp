#pragma once

#include <arrow/type_fwd.h>

#include "vector/vector.hpp"

namespace tenon {

/// The key of the field metadata in which Spark records the precision of a TIME.
inline constexpr const char* kTimePrecisionKey = "SPARK::time::precision";

/// Widens unsigned integers, and maps every timestamp unit to microseconds. `column_name` is for the error about an
/// unsupported type.
DataType from_arrow_type(const arrow::DataType& type, std::string_view column_name);
/// Shares buffers with `array` where the layouts agree. `type` must have the physical type that from_arrow_type
/// returns. As BIGINT, a timestamp or a duration keeps its unit. As VOID, any array is all NULL.
Vector from_arrow(const std::shared_ptr<arrow::ArrayData>& array, const DataType& type);

StructType from_arrow_schema(const arrow::Schema& schema);
/// Validates each batch, because the input is untrusted.
std::vector<Batch> from_arrow(arrow::RecordBatchReader& reader, const StructType& schema);

std::shared_ptr<arrow::RecordBatch> to_arrow(const Batch& batch, const std::shared_ptr<arrow::Schema>& schema);
std::shared_ptr<arrow::Schema> to_arrow_schema(const StructType& schema, const std::string& time_zone);
std::shared_ptr<arrow::ArrayData> to_arrow(const Vector& vector, const std::shared_ptr<arrow::DataType>& type);

}  // namespace tenon
