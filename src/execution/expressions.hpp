#pragma once

#include "physical/layout.hpp"
#include "plan/expr.hpp"

namespace tenon {

/// An expression whose column references are resolved to indices in one layout.
class BoundExpr {
 public:
  BoundExpr(ExprPtr expr, const Layout& layout);

  const ExprPtr& expr() const { return expr_; }
  Bindings bind(const Batch& batch) const;
  Vector evaluate(const Batch& batch) const;

 private:
  ExprPtr expr_;
  std::vector<std::pair<ColumnId, std::size_t>> inputs_;
};

class Projection {
 public:
  Projection() = default;
  Projection(const Exprs& exprs, const Layout& layout);
  Batch apply(const Batch& batch) const;

 private:
  std::vector<BoundExpr> exprs_;
};

/// A list of conjuncts. A conjunct that can fail is never evaluated on a row that an earlier one rejected.
class Predicate {
 public:
  Predicate() = default;
  Predicate(const Exprs& conditions, const Layout& layout);

  bool empty() const { return conditions_.empty(); }
  SelectionVector select_rows(const Batch& batch) const;
  /// Returns the rows of `candidates`, which must be ascending, that pass the conjuncts from `first_condition` on.
  SelectionVector select_rows(const Batch& batch, SelectionVector candidates, std::size_t first_condition = 0) const;

 private:
  std::vector<BoundExpr> conditions_;
  std::vector<bool> can_fail_;
};

}  // namespace tenon
