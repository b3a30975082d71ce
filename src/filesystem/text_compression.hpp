#pragma once

#include <string_view>

#include "vector/buffer.hpp"

// The codecs of CSV, JSON and text output. `codec_name` is a short name of Spark's or the name of a Hadoop class, in
// any letter case. An empty name means no compression, and an unknown one throws.
namespace tenon {

/// Returns a file extension such as ".gz", or an empty string for no compression.
std::string_view get_text_codec_suffix(std::string_view codec_name);
/// `codec_name` has a suffix. The concatenation of several results is a valid file.
PaddedBytes compress_text_block(std::string_view text, std::string_view codec_name);

}  // namespace tenon
