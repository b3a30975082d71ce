#pragma once

#include <parquet/schema.h>

#include <cstdint>
#include <optional>

#include "vector/vector.hpp"

// A TIME column is decoded as the integers that the file has, and then scaled.
namespace tenon {

/// Returns the nanoseconds in the unit of `column`, or nullopt if it is not a TIME column.
std::optional<std::int64_t> find_time_unit(const parquet::ColumnDescriptor& column);
/// Converts the integers `counts`, each of `unit` nanoseconds, to the TIME `type`. Throws for a count outside a day.
Vector convert_to_times(const Vector& counts, std::int64_t unit, const DataType& type);

}  // namespace tenon
