#pragma once

#include "catalog/row_filter.hpp"
#include "formats/parquet/page_reader.hpp"
#include "formats/parquet/plain_decoder.hpp"
#include "formats/parquet/rle.hpp"

namespace tenon {

/// The encoded sections of a data page. A column that has no levels of a kind has an empty section.
struct PageSections {
  std::string_view repetition_levels;
  std::string_view definition_levels;
  PaddedBytes values;
};

PageSections split_page(const Page& page, const parquet::ColumnDescriptor& column);

/// Returns a vector of `row_count` rows that has the non-NULL `values` where `validity` is 1.
Vector insert_nulls(Vector values, Buffer validity, std::size_t row_count);

/// Decodes the non-NULL values of one leaf column, a page at a time. Strings reference the page or the dictionary.
class PageValues {
 public:
  /// Requires has_plain_values.
  PageValues(const parquet::ColumnDescriptor& column, const DataType& type);

  /// Releases the current page, and expects one with `header`.
  void reset(const PageHeader& header);
  bool has_codes() const { return has_codes_; }
  /// Null until it is loaded.
  const DictionaryPtr& get_dictionary() const { return dictionary_; }
  /// Reads the chunk's dictionary, if the page has codes and it has not been read.
  void load_dictionary(ChunkPageReader& pages);
  /// Requires that the page has a value.
  void start_values(const PageHeader& header, const PaddedBytes& values);

  /// Returns the number of the page's values that were read or skipped.
  std::size_t get_position() const { return next_value_; }
  void skip_values(std::size_t value_count);
  Vector read_values(std::size_t value_count);
  /// `positions` ascend, and count from the next value.
  Vector read_values_at(RowIndices positions);

 private:
  Vector make_encoded_vector(const SelectionVector& codes) const;

  DataType type_;
  DictionaryPtr dictionary_;
  bool has_codes_ = false;
  std::size_t next_value_ = 0;
  Buffer page_bytes_;
  RleDecoder codes_;
  PlainDecoder plain_values_;
};

}  // namespace tenon
