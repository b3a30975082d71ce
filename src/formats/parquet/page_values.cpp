#include "formats/parquet/page_values.hpp"

#include <parquet/schema.h>

#include "common/simd_dispatch.hpp"
#include "formats/parquet/unpack.hpp"

namespace tenon {
namespace {

using PageEncoding = parquet::Encoding;

/// Booleans have the encodings of dictionary codes, so they are read as codes into this.
DictionaryPtr make_boolean_dictionary() {
  const TypedBuffer<std::uint8_t> values(2, 0);
  values[1] = 1;
  return std::make_shared<const std::vector<Vector>>(1, Vector::make_flat(BooleanType, values));
}

}  // namespace

PageSections split_page(const Page& page, const parquet::ColumnDescriptor& column) {
  const PageHeader& header = page.header;
  PageSections sections{.values = page.contents};
  const auto consume_levels = [&](int max_level, PageEncoding::type encoding, std::size_t byte_count) {
    if (header.type == parquet::PageType::DATA_PAGE_V2) return consume_bytes(sections.values.bytes, byte_count);
    if (max_level == 0) return std::string_view();
    if (encoding != PageEncoding::RLE)
      throw_corrupt_file("a page has levels in an encoding that its column does not list");
    return consume_length_prefixed(sections.values.bytes);
  };
  sections.repetition_levels =
      consume_levels(column.max_repetition_level(), header.repetition_level_encoding, header.repetition_levels_size);
  sections.definition_levels =
      consume_levels(column.max_definition_level(), header.definition_level_encoding, header.definition_levels_size);
  return sections;
}

Vector insert_nulls(Vector values, Buffer validity, std::size_t row_count) {
  const std::size_t width = values.is_dictionary() ? sizeof(RowIndex) : get_byte_width(values.type);
  Buffer expanded(row_count * width);
  expand_values(values.data<void>(), width, validity.as<std::uint8_t>(), row_count, expanded.as<void>());
  values.size = row_count;
  values.values = std::move(expanded);
  values.validity = std::move(validity);
  return values;
}

PageValues::PageValues(const parquet::ColumnDescriptor& column, const DataType& type)
    : type_(type),
      dictionary_(type == TypeId::Boolean ? make_boolean_dictionary() : nullptr),
      plain_values_(column, type) {}

void PageValues::reset(const PageHeader& header) {
  page_bytes_ = {};
  plain_values_.set_input({});
  has_codes_ = header.has_dictionary_codes() || type_ == TypeId::Boolean;
  next_value_ = 0;
}

void PageValues::load_dictionary(ChunkPageReader& pages) {
  if (dictionary_ || !has_codes_) return;
  const std::shared_ptr<const Page> page = pages.read_dictionary();
  if (!page) throw_corrupt_file("a page has an encoding that its column does not list");
  if (page->header.value_count > page->contents.bytes.size())
    throw_corrupt_file("a dictionary is shorter than its contents");
  PlainDecoder decoder = plain_values_;
  decoder.set_input(page->contents);
  dictionary_ = std::make_shared<const std::vector<Vector>>(1, decoder.decode(page->header.value_count));
  // No checksum covers the count, and a filter may skip all rows by the entries. Some writers pad a page with zeros.
  if (decoder.get_remaining_input().find_first_not_of('\0') != std::string_view::npos)
    throw_corrupt_file("a dictionary has more entries than its header says");
}

void PageValues::start_values(const PageHeader& header, const PaddedBytes& values) {
  page_bytes_ = values.buffer;
  std::string_view bytes = values.bytes;
  const bool is_boolean = type_ == TypeId::Boolean;
  if (header.has_dictionary_codes()) {
    const auto bit_width = static_cast<std::uint8_t>(consume_bytes(bytes, 1)[0]);
    codes_ = RleDecoder(bytes, bit_width);
  } else if (is_boolean && header.encoding == PageEncoding::RLE) {
    codes_ = RleDecoder(consume_length_prefixed(bytes), 1);
  } else if (header.encoding != PageEncoding::PLAIN) {
    throw_corrupt_file("a page has an encoding that its column does not list");
  } else if (is_boolean) {
    codes_ = RleDecoder::from_bitmap(bytes);
  } else {
    plain_values_.set_input(values);
  }
}

void PageValues::skip_values(std::size_t value_count) {
  next_value_ += value_count;
  has_codes_ ? codes_.skip(value_count) : plain_values_.skip(value_count);
}

Vector PageValues::read_values(std::size_t value_count) {
  next_value_ += value_count;
  if (!has_codes_) return plain_values_.decode(value_count);
  const SelectionVector codes(value_count);
  codes_.decode(codes);
  return make_encoded_vector(codes);
}

Vector PageValues::read_values_at(RowIndices positions) {
  next_value_ += positions.back() + std::size_t{1};
  if (!has_codes_) return plain_values_.decode_at(positions);
  const SelectionVector codes(positions.size());
  codes_.decode_at(positions, codes.data());
  return make_encoded_vector(codes);
}

Vector PageValues::make_encoded_vector(const SelectionVector& codes) const {
  const RowIndex max_code = run_vectorized([page_codes = RowIndices(codes)] {
    RowIndex maximum = 0;
    for (const RowIndex code : page_codes) maximum = std::max(maximum, code);
    return maximum;
  });
  if (max_code >= dictionary_->front().size) throw_corrupt_file("a value is outside its dictionary");
  return Vector::make_dictionary(dictionary_, codes.buffer(), codes.size());
}

}  // namespace tenon
