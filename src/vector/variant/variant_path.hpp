#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vector/variant/variant_view.hpp"

namespace tenon {

struct VariantPathStep {
  std::string key{};
  /// Set for an array element, and unset for the field `key`.
  std::optional<std::size_t> index{};
};
using VariantPath = std::vector<VariantPathStep>;

/// Returns nullopt unless `text` is `$` followed by any of `.key`, `['key']`, `["key"]` and `[2]`.
std::optional<VariantPath> parse_variant_path(std::string_view text);
std::string format_variant_path(std::span<const VariantPathStep> path);
/// The result is absent if `root` has nothing at `path`.
VariantView find_variant_path(const VariantView& root, std::span<const VariantPathStep> path);

}  // namespace tenon
