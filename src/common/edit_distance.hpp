#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string_view>

namespace tenon {

/// Returns the Levenshtein distance, or nullopt if it exceeds `max_distance`. It takes time proportional to the length
/// times `max_distance`, and calls `check_interrupt`, which may throw, for each character.
std::optional<std::size_t> compute_edit_distance(std::u32string_view left, std::u32string_view right,
                                                 std::size_t max_distance, absl::FunctionRef<void()> check_interrupt);

}  // namespace tenon
