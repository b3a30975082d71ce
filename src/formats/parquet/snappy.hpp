#pragma once

#include "vector/buffer.hpp"

namespace tenon {

/// The most bytes that one copy element produces.
inline constexpr std::size_t kMaxSnappyCopyLength = 64;

/// The first `prefix_size` bytes are uncompressed, and are copied. `compressed` is followed by kPadding readable bytes.
PaddedBytes decompress_snappy(std::string_view compressed, std::size_t prefix_size);

}  // namespace tenon
