#pragma once

#include <string>

#include "types/types.hpp"

namespace tenon {

// Parquet has no type for Spark's intervals. They are stored as integers, and the footer's key-value metadata has the
// Spark schema.

inline constexpr const char* kSparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata";

std::string to_spark_schema_json(const DataType& type);

}  // namespace tenon
