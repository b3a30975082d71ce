#pragma once

#include <optional>
#include <span>

#include "common/settings.hpp"
#include "vector/vector.hpp"

// Partition values as the log has them. Nullopt and the empty string are NULL.
namespace tenon::delta {

std::optional<std::string> format_partition_value(const Vector& values, std::size_t row);
/// Returns one row for each of `texts`, in which NULL is empty. Throws if one is not a value of the column's type. A
/// TIMESTAMP with no zone is in the session's.
Vector parse_partition_values(std::span<const std::string_view> texts, const StructField& column,
                              const Settings& settings);

}  // namespace tenon::delta
