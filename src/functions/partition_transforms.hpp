#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace tenon {

/// The DataFrame API calls these by their names in brackets, which SQL does not have.
inline constexpr auto kPartitionTransforms =
    std::to_array<std::string_view>({"bucket", "days", "hours", "months", "years"});

/// Returns "days" for "[days]", and nullopt for a function that is not a transform.
std::optional<std::string> find_partition_transform(std::string_view function_name);
/// Throws if `function_name` is a transform, which has no value in a query.
void check_not_partition_transform(std::string_view function_name);

}  // namespace tenon
