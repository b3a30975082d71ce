#include "physical/layout.hpp"

#include "common/errors.hpp"

namespace tenon {

Layout::Layout(const Exprs& columns) : columns_(columns) {
  for (std::size_t i = 0; i < columns.size(); ++i) indices_.try_emplace(columns[i]->id, i);
}

std::size_t Layout::add(const ExprPtr& column) {
  const auto [entry, added] = indices_.try_emplace(column->id, columns_.size());
  if (added) columns_.push_back(column);
  return entry->second;
}

std::size_t Layout::get_index(const ExprPtr& column) const {
  const auto found = indices_.find(column->id);
  if (found == indices_.end())
    throw_error("INTERNAL_ERROR", "The column {} is not among {}.", to_string(column), to_string(columns_));
  return found->second;
}

Layout Layout::restrict_to(const ColumnSet& required_columns) const {
  Layout restricted;
  for (const ExprPtr& column : columns_) {
    if (required_columns.contains(column->id)) restricted.add(column);
  }
  return restricted;
}

}  // namespace tenon
