#pragma once

#include <parquet/types.h>

#include <optional>
#include <string>
#include <string_view>

// Page headers in Thrift's compact protocol. The Parquet library exposes them only through a reader that also checks
// and decompresses each page, more slowly and into memory that it reuses.
namespace tenon {

struct PageHeader {
  bool is_data_page() const { return type == parquet::PageType::DATA_PAGE || type == parquet::PageType::DATA_PAGE_V2; }
  bool has_dictionary_codes() const { return is_data_page() && is_dictionary_encoding(encoding); }
  static bool is_dictionary_encoding(parquet::Encoding::type encoding) {
    return encoding == parquet::Encoding::PLAIN_DICTIONARY || encoding == parquet::Encoding::RLE_DICTIONARY;
  }

  parquet::PageType::type type = parquet::PageType::UNDEFINED;
  /// The size of the encoded header, which the other sizes exclude.
  std::size_t header_size = 0;
  std::size_t uncompressed_size = 0;
  std::size_t compressed_size = 0;
  std::optional<std::uint32_t> crc{};
  /// The number of levels in a data page, or of entries in a dictionary page.
  std::size_t value_count = 0;
  parquet::Encoding::type encoding = parquet::Encoding::UNDEFINED;

  // For a version 1 data page.
  parquet::Encoding::type definition_level_encoding = parquet::Encoding::RLE;
  parquet::Encoding::type repetition_level_encoding = parquet::Encoding::RLE;

  // For a version 2 data page, whose levels are not compressed.
  std::size_t null_count = 0;
  std::size_t row_count = 0;
  std::size_t definition_levels_size = 0;
  std::size_t repetition_levels_size = 0;
  bool is_compressed = true;
};

/// `header` has a CRC, and describes a dictionary page or a version 1 data page.
std::string encode_page_header(const PageHeader& header);
/// Returns nullopt if `input` ends before the header does. Throws if the header is invalid.
std::optional<PageHeader> decode_page_header(std::string_view input);

}  // namespace tenon
