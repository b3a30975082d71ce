#pragma once

#include <optional>

#include "plan/expr.hpp"

namespace tenon {

/// One evaluation of an expression, or of a lambda's body, over one batch. It evaluates each shared node at most once
/// for each row, and only for the rows on which a reference to the node is reached.
class EvaluationScope {
 public:
  /// `bindings.scope` is the enclosing scope, or null.
  EvaluationScope(const ExprPtr& root, Bindings bindings);
  EvaluationScope(const EvaluationScope&) = delete;
  EvaluationScope& operator=(const EvaluationScope&) = delete;

  /// The bindings with which to evaluate the root.
  const Bindings& get_bindings() const { return bindings_; }
  /// Whether this scope or an enclosing one has a shared node, so that bindings must track their `scope_rows`.
  bool has_shared_nodes() const { return !results_.empty() || (outer_ && outer_->has_shared_nodes()); }
  /// Returns nullopt unless `call` is a shared node. An empty `rows` stands for all rows of the scope.
  std::optional<Vector> evaluate_if_shared(const ExprPtr& call, RowIndices rows);

  /// After an error, no operand is evaluated speculatively any more, so that retries do not multiply.
  void record_error() { has_error_ = true; }
  bool has_error() const { return has_error_ || (outer_ && outer_->has_error()); }

 private:
  struct SharedResult {
    Vector values;
    /// For each row of the scope, its index in `values` or kNoRow. Empty when `values` has no rows or all of them.
    SelectionVector indices;
  };

  bool is_shared(const Expr& call) const { return results_.contains(&call) || (outer_ && outer_->is_shared(call)); }
  Vector evaluate_shared(const ExprPtr& call, RowIndices rows, SharedResult& result);
  void evaluate_missing_rows(const ExprPtr& call, RowIndices rows, SharedResult& result);

  EvaluationScope* outer_;
  SelectionVector outer_rows_;
  Bindings bindings_;
  absl::flat_hash_map<const Expr*, SharedResult> results_;
  bool has_error_ = false;
};

/// Returns `mapping[row]` for each of `rows`. An empty `mapping` is the identity.
SelectionVector map_row_indices(RowIndices rows, RowIndices mapping);

// evaluate.cpp
/// For the body of a lambda, whose rows are elements: its shared nodes are evaluated once for each of those.
Vector evaluate_in_new_scope(const ExprPtr& expr, Bindings bindings);
/// Evaluates the call itself, whether or not it is shared.
Vector evaluate_call(const Expr& call, const Bindings& bindings);

}  // namespace tenon
