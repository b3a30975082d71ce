#pragma once

#include <parquet/schema.h>

#include "formats/parquet/writer_options.hpp"
#include "types/types.hpp"

namespace tenon {

/// Returns the root of the Parquet schema for `schema`, in which all but map keys are optional. Throws for a type that
/// Parquet cannot hold.
parquet::schema::NodePtr build_parquet_schema(const StructType& schema, const ParquetWriterOptions& options);
/// Returns true if `type` has an interval type or field metadata, which only Spark's schema in the footer preserves.
bool needs_spark_schema(const DataType& type);

}  // namespace tenon
