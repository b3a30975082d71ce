#include "formats/parquet/column_layout.hpp"

namespace tenon {

ColumnLayout::ColumnLayout(const std::vector<std::vector<PageLocation>>& leaves, std::size_t row_count,
                           std::size_t byte_count)
    : byte_count_(byte_count), dictionaries_(leaves.size()) {
  if (leaves.empty() || std::ranges::any_of(leaves, &std::vector<PageLocation>::empty)) {
    rows_ = {0, row_count};
    return;
  }
  offsets_.resize(leaves.size());
  for (const PageLocation& candidate : leaves[0]) {
    const auto find_page = [&](const std::vector<PageLocation>& pages) {
      return std::ranges::lower_bound(pages, candidate.first_row, {}, &PageLocation::first_row);
    };
    const auto starts_page = [&](const auto& pages) { return find_page(pages)->first_row == candidate.first_row; };
    if (!std::ranges::all_of(leaves, starts_page)) continue;
    rows_.push_back(candidate.first_row);
    for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) offsets_[leaf].push_back(find_page(leaves[leaf])->offset);
  }
}

std::size_t ColumnLayout::find_seek_index(std::size_t row) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(rows_, row) - rows_.begin()) - 1;
}

std::size_t ColumnLayout::get_nearest_seek_row(std::size_t row) const {
  const std::size_t index = find_seek_index(row);
  const bool is_next_nearer = index + 1 < rows_.size() && rows_[index + 1] - row < row - rows_[index];
  return rows_[is_next_nearer ? index + 1 : index];
}

std::size_t ColumnLayout::get_overlap_bytes(std::size_t row) const {
  const std::size_t index = find_seek_index(row);
  if (rows_[index] == row) return 0;
  if (offsets_.empty()) return byte_count_;
  std::size_t byte_count = 0;
  for (const std::vector<std::size_t>& offsets : offsets_) byte_count += offsets[index + 1] - offsets[index];
  return byte_count;
}

std::optional<PageRange> ColumnLayout::get_page_range(std::size_t leaf_position, std::size_t begin,
                                                      std::size_t end) const {
  if (offsets_.empty()) return std::nullopt;
  const std::vector<std::size_t>& offsets = offsets_[leaf_position];
  return PageRange{.begin = offsets[find_seek_index(begin)],
                   .end = offsets[find_seek_index(end - 1) + 1],
                   .dictionary = &dictionaries_[leaf_position]};
}

}  // namespace tenon
