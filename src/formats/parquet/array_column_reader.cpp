#include "formats/parquet/array_column_reader.hpp"

#include <parquet/schema.h>

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "formats/parquet/page_values.hpp"
#include "vector/filter_kernels.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// Decodes a block of levels at a time. Only the next level tells that an array has ended, so each block's last array
/// stays open until the next block, which may be in another page.
class ArrayColumnReader final : public BufferedColumnReader {
 public:
  ArrayColumnReader(ChunkPageReader pages, const parquet::ColumnDescriptor& column, DataType type)
      : pages_(std::move(pages)),
        column_(column),
        type_(std::move(type)),
        value_level_(static_cast<std::uint32_t>(column.max_definition_level())),
        element_level_(value_level_ - (column.schema_node()->is_optional() ? 1 : 0)),
        values_(column, type_.child(0)) {}

 private:
  Vector decode_rows(std::size_t preferred_row_count) override {
    constexpr std::size_t kLevelsPerRow = 4;
    constexpr std::size_t kMinLevelCount = 16;
    while (remaining_level_count_ == 0) {
      if (!start_next_page()) return close_last_array();
    }
    // A small request at the end of another column's page must not make the later batches small.
    block_size_ = std::max({block_size_, kMinLevelCount, kLevelsPerRow * preferred_row_count});
    const SelectionVector repetitions(std::min(block_size_, remaining_level_count_));
    const SelectionVector definitions(repetitions.size());
    repetition_levels_.decode(repetitions);
    definition_levels_.decode(definitions);
    remaining_level_count_ -= repetitions.size();
    return decode_block(repetitions, definitions);
  }

  bool start_next_page() {
    page_ = {};
    const std::optional<PageHeader> header = pages_.peek_data_page();
    if (!header) return false;
    values_.reset(*header);
    values_.load_dictionary(pages_);
    page_header_ = *header;
    page_ = split_page(pages_.read_data_page(), column_);
    repetition_levels_ = RleDecoder(page_.repetition_levels, 1);
    definition_levels_ = RleDecoder(page_.definition_levels, std::bit_width(value_level_));
    remaining_level_count_ = header->value_count;
    return true;
  }

  /// Returns the arrays that end in this block.
  Vector decode_block(RowIndices repetitions, RowIndices definitions) {
    if (!has_open_array_ && repetitions[0] != 0) throw_corrupt_file("a column starts inside an array");
    const TypedBuffer<IndexRange> ranges(definitions.size() + 2);
    const TypedBuffer<std::uint8_t> is_array_valid(definitions.size() + 1);
    const TypedBuffer<std::uint8_t> is_element_valid(definitions.size());
    const std::size_t array_count =
        locate_arrays(repetitions, definitions, ranges.data(), is_array_valid.data(), is_element_valid.data());
    const std::size_t element_count = ranges[array_count].offset - open_element_count_;
    open_elements_.push_back(read_elements(is_element_valid, element_count));
    has_open_array_ = true;
    is_open_array_valid_ = is_array_valid[array_count - 1] != 0;
    const std::size_t closed_count = array_count - 1;
    open_element_count_ = ranges[array_count].offset - ranges[closed_count].offset;
    if (closed_count == 0) return {};

    for (std::size_t i = 0; i < closed_count; ++i) ranges[i].size = ranges[i + 1].offset - ranges[i].offset;
    const Vector elements = concat(type_.child(0), open_elements_);
    const Vector last_block = open_elements_.back();
    open_elements_ = {last_block.slice(last_block.size - open_element_count_, open_element_count_)};
    Vector arrays = Vector::make_nested(type_, closed_count, ranges.buffer(), {elements});
    if (count_selected(is_array_valid.data(), closed_count) < closed_count) arrays.validity = is_array_valid.buffer();
    return arrays;
  }

  /// Writes the offset of each array, the open one first, and then the end of the last. Returns the number of arrays.
  std::size_t locate_arrays(RowIndices repetitions, RowIndices definitions, IndexRange* __restrict ranges,
                            std::uint8_t* __restrict is_array_valid, std::uint8_t* __restrict is_element_valid) const {
    check_row_count(open_element_count_ + definitions.size());
    const auto first_element = static_cast<RowIndex>(open_element_count_);
    const std::uint32_t element_level = element_level_;
    const std::uint32_t value_level = value_level_;
    ranges[0].offset = 0;
    is_array_valid[0] = is_open_array_valid_ ? 1 : 0;
    std::size_t array_count = has_open_array_ ? 1 : 0;
    RowIndex element_count = 0;
    // Each level writes the next array and the next element, and only then is it decided whether they count.
    for (std::size_t i = 0; i < definitions.size(); ++i) {
      ranges[array_count].offset = first_element + element_count;
      is_array_valid[array_count] = definitions[i] + 1 >= element_level ? 1 : 0;
      is_element_valid[element_count] = definitions[i] == value_level ? 1 : 0;
      array_count += repetitions[i] ^ 1;
      element_count += definitions[i] >= element_level ? 1 : 0;
    }
    ranges[array_count].offset = first_element + element_count;
    return array_count;
  }

  Vector read_elements(const TypedBuffer<std::uint8_t>& validity, std::size_t element_count) {
    const std::size_t value_count = count_selected(validity.data(), element_count);
    if (value_count == 0) return Vector::make_null(type_.child(0), element_count);
    if (values_.get_position() == 0) values_.start_values(page_header_, page_.values);
    const Vector values = values_.read_values(value_count);
    return value_count == element_count ? values : insert_nulls(values, validity.buffer(), element_count);
  }

  Vector close_last_array() {
    if (!std::exchange(has_open_array_, false)) throw_corrupt_file("a column has fewer rows than its row group");
    if (!is_open_array_valid_) return Vector::make_null(type_, 1);
    const TypedBuffer<IndexRange> range(1, {.offset = 0, .size = static_cast<RowIndex>(open_element_count_)});
    return Vector::make_nested(type_, 1, range.buffer(), {concat(type_.child(0), open_elements_)});
  }

  ChunkPageReader pages_;
  const parquet::ColumnDescriptor& column_;
  DataType type_;
  /// The definition levels of a non-NULL element, and of any element. An empty array has the level below that.
  std::uint32_t value_level_;
  std::uint32_t element_level_;
  std::size_t block_size_ = 0;

  PageHeader page_header_;
  PageSections page_;
  RleDecoder repetition_levels_;
  RleDecoder definition_levels_;
  PageValues values_;
  std::size_t remaining_level_count_ = 0;

  bool has_open_array_ = false;
  bool is_open_array_valid_ = false;
  std::vector<Vector> open_elements_;
  std::size_t open_element_count_ = 0;
};

}  // namespace

std::unique_ptr<ColumnReader> make_array_column_reader(ChunkPageReader pages, const parquet::ColumnDescriptor& column,
                                                       const DataType& type) {
  return std::make_unique<ArrayColumnReader>(std::move(pages), column, type);
}

}  // namespace tenon
