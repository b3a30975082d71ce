#pragma once

#include <arrow/util/compression.h>

#include "formats/parquet/chunk_encoder.hpp"

namespace tenon {

/// Compresses the pages of one column chunk.
class PageCompressor {
 public:
  /// If `codec` is null, pages are not compressed.
  PageCompressor(arrow::util::Codec* codec, const LeafFormat& format);

  EncodedPage compress(const EncodedPage& page);

 private:
  PaddedBytes compress_with_codec(std::string_view bytes) const;

  arrow::util::Codec* codec_;
  std::size_t width_;
  /// Whether compress_snappy_adjacent is nearly as effective as the codec. Decided on the first large page.
  std::optional<bool> uses_delta_matching_;
};

}  // namespace tenon
