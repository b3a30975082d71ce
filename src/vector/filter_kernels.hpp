#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon {

/// Copies to `out` the values whose byte in `mask` is 1, and returns their count. `byte_width` is 1, 2, 4, 8 or 16. It
/// may write up to kPadding bytes past the last value.
std::size_t filter_values(const void* values, std::size_t byte_width, const std::uint8_t* mask, std::size_t size,
                          void* out);
/// Like filter_values, but writes the indices of the selected rows.
std::size_t write_selected_indices(const std::uint8_t* mask, std::size_t size, std::uint32_t* out);
/// Returns the number of bytes of `mask` that are 1.
std::size_t count_selected(const std::uint8_t* mask, std::size_t size);

}  // namespace tenon
