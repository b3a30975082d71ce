#pragma once

#include "formats/parquet/page_locations.hpp"

namespace tenon {

/// The seek points of one column in one row group: the rows at which every one of its leaves starts a page.
class ColumnLayout {
 public:
  /// `leaves` has the result of find_page_locations for each leaf. `byte_count` is their total compressed size.
  ColumnLayout(const std::vector<std::vector<PageLocation>>& leaves, std::size_t row_count, std::size_t byte_count);

  std::size_t get_byte_count() const { return byte_count_; }
  /// Returns the last seek point at or before `row`.
  std::size_t get_seek_row(std::size_t row) const { return rows_[find_seek_index(row)]; }
  /// Returns the seek point that is nearest to `row`. The row count is one too.
  std::size_t get_nearest_seek_row(std::size_t row) const;
  /// Returns the compressed bytes that two tasks both decode if one ends at `row` and the other starts there.
  std::size_t get_overlap_bytes(std::size_t row) const;
  /// Returns the pages of the leaf at `leaf_position` for the rows from get_seek_row(begin) to `end`, or nullopt for
  /// the whole chunk. Thread-safe.
  std::optional<PageRange> get_page_range(std::size_t leaf_position, std::size_t begin, std::size_t end) const;

 private:
  std::size_t find_seek_index(std::size_t row) const;

  std::size_t byte_count_;
  /// Starts with 0, and ends with the row count.
  std::vector<std::size_t> rows_;
  /// For each leaf, the file offset for each of `rows_`. Empty if the pages of some leaf are not known.
  std::vector<std::vector<std::size_t>> offsets_;
  mutable std::vector<SharedDictionaryPage> dictionaries_;
};

}  // namespace tenon
