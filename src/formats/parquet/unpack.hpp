#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon {

/// Each group is eight values of `width` bits, lowest bits first. It may read 16 bytes past the last group.
void unpack_groups(const char* bytes, std::size_t group_count, std::size_t width, std::uint32_t* out);

/// The inverse of filter_values: writes the next of `values` for each 1 in `mask`, and zero for each 0. `values` must
/// be followed by kPadding readable bytes.
void expand_values(const void* values, std::size_t byte_width, const std::uint8_t* mask, std::size_t size, void* out);

}  // namespace tenon
