#pragma once

#include "plan/expr.hpp"

namespace tenon {

/// Maps columns to their indices in a batch.
class Layout {
 public:
  Layout() = default;
  explicit Layout(const Exprs& columns);

  /// Appends `column` unless it is present, and returns its index.
  std::size_t add(const ExprPtr& column);
  bool contains(ColumnId id) const { return indices_.contains(id); }
  std::size_t get_index(const ExprPtr& column) const;
  const Exprs& columns() const { return columns_; }
  std::size_t size() const { return columns_.size(); }
  /// Returns the columns that are in `required_columns`, in the same order.
  Layout restrict_to(const ColumnSet& required_columns) const;

 private:
  Exprs columns_;
  absl::flat_hash_map<ColumnId, std::size_t> indices_;
};

}  // namespace tenon
