#include "execution/join/pair_block.hpp"

namespace tenon {

Batch make_private_references(const Batch& batch) {
  const BufferOwner owner = std::make_shared<const Batch>(batch);
  Batch result = batch;
  for (Vector& column : result.columns) {
    if (column.values) column.values = Buffer(owner, column.values.as<void>());
    if (column.validity) column.validity = Buffer(owner, column.validity.as<void>());
    if (column.string_owner) column.string_owner = owner;
    if (column.children) column.children = {owner, column.children.get()};
  }
  return result;
}

Batch make_pair_block(const Batch& probe, std::size_t probe_row, const Batch& build, std::size_t first_build_row,
                      std::size_t row_count) {
  Batch block{row_count};
  block.columns.reserve(probe.columns.size() + build.columns.size());
  for (const Vector& column : probe.columns) block.columns.push_back(column.repeat_row(probe_row, row_count));
  for (const Vector& column : build.columns) block.columns.push_back(column.slice(first_build_row, row_count));
  return block;
}

}  // namespace tenon
