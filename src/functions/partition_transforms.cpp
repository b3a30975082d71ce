#include "functions/partition_transforms.hpp"

#include <algorithm>

#include "common/errors.hpp"

namespace tenon {

std::optional<std::string> find_partition_transform(std::string_view function_name) {
  if (!function_name.starts_with('[') || !function_name.ends_with(']')) return std::nullopt;
  const std::string_view name = function_name.substr(1, function_name.size() - 2);
  return std::ranges::contains(kPartitionTransforms, name) ? std::optional(std::string(name)) : std::nullopt;
}

void check_not_partition_transform(std::string_view function_name) {
  if (const std::optional<std::string> transform = find_partition_transform(function_name)) {
    throw_error("PARTITION_TRANSFORM_EXPRESSION_NOT_IN_PARTITIONED_BY",
                "`{}` is a partition transform, which only writeTo(...).partitionedBy takes.", *transform);
  }
}

}  // namespace tenon
