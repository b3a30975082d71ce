#pragma once

#include "analyzer/resolver.hpp"

namespace tenon {

/// The GROUP BY of one SELECT: makes the aggregation, and rewrites the expressions above it in terms of its output.
class Grouping {
 public:
  Grouping(const Exprs& keys, const std::optional<std::vector<std::vector<std::size_t>>>& sets, ColumnSet input_columns,
           const Settings& settings);

  bool is_key(const ExprPtr& value) const { return find_key_index(value).has_value(); }
  /// Rewrites `expr` in terms of the aggregate's output. Throws for an input column that is neither within a key nor
  /// aggregated.
  ExprPtr rewrite_for_output(const ExprPtr& expr, bool in_select_list = true) const;
  PendingNodes rewrite_for_output(PendingNodes steps) const;
  PlanPtr make_plan_node(PlanPtr input, std::vector<plan::Aggregation> calls) const;

 private:
  std::optional<std::size_t> find_key_index(const ExprPtr& value) const;
  ExprPtr rewrite_grouping_call(const Expr& call) const;

  Exprs keys_;
  /// The aggregate's output column for each key.
  Exprs key_columns_;
  /// For each grouping set, a bit for each key that it omits. The first key is the highest bit.
  std::vector<std::int64_t> masks_;
  ExprPtr mask_column_;
  ColumnSet input_columns_;
  const Settings& settings_;
};

}  // namespace tenon
