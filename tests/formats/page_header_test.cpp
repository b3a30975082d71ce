#include "formats/parquet/page_header.hpp"

#include "support/support.hpp"

namespace tenon::test {
namespace {

using namespace std::string_literals;

const PageHeader kHeader{.type = parquet::PageType::DATA_PAGE,
                         .uncompressed_size = 70'000,
                         .compressed_size = 300,
                         .crc = 0xF000'0001,
                         .value_count = 20'000,
                         .encoding = parquet::Encoding::RLE_DICTIONARY};

TEST(PageHeader, UnknownFieldsAreSkippedAndEveryPrefixIsIncomplete) {
  std::string encoded = encode_page_header(kHeader);
  // With the ids from 20 on: a binary, a list of two booleans, a map of one INT to a struct, a boolean and a double.
  const std::string unknown_fields =
      "\x08\x28\x03"
      "abc"
      "\x19\x21\x01\x02"
      "\x1B\x01\x5C\x02\x16\x04\x00"
      "\x11"
      "\x17"
      "12345678"s;
  encoded.insert(encoded.size() - 1, unknown_fields);
  for (std::size_t size = 0; size < encoded.size(); ++size)
    EXPECT_FALSE(decode_page_header(encoded.substr(0, size))) << size;
  const PageHeader decoded = decode_page_header(encoded + "contents").value_or(PageHeader{});
  EXPECT_EQ(decoded.header_size, encoded.size());
  EXPECT_EQ(encode_page_header(decoded), encode_page_header(kHeader));
}

TEST(PageHeader, InvalidHeaderIsAnError) {
  const std::string negative_size = "\x15\x00\x15\x01\x15\x02\x00"s;
  const std::string missing_size = "\x15\x00\x15\x02\x00"s;
  const std::string deep_nesting(1000, '\xFC');
  for (const std::string& input : {negative_size, missing_size, deep_nesting, "\x1F\x00"s})
    EXPECT_TRUE(contains_all(get_error_message([&] { decode_page_header(input); }), {"a page header is invalid"}));
}

}  // namespace
}  // namespace tenon::test
