#include "functions/evaluation_scope.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "common/errors.hpp"
#include "functions/evaluate.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

struct References {
  std::size_t count = 0;
  /// A node that only lambdas reference is evaluated for each element, so it belongs to the lambda's scope.
  bool is_outside_lambdas = false;
};
using ReferenceMap = absl::flat_hash_map<const Expr*, References>;

void count_references(const Expr& call, bool is_outside_lambdas, ReferenceMap& references) {
  check_stack_depth();
  is_outside_lambdas = is_outside_lambdas && !call.is_call("lambda");
  for (const ExprPtr& arg : call.args) {
    if (arg->kind != Expr::Kind::Call) continue;
    References& entry = references[arg.get()];
    const bool needs_visit = entry.count == 0 || (is_outside_lambdas && !entry.is_outside_lambdas);
    ++entry.count;
    entry.is_outside_lambdas |= is_outside_lambdas;
    if (needs_visit) count_references(*arg, is_outside_lambdas, references);
  }
}

}  // namespace

SelectionVector map_row_indices(RowIndices rows, RowIndices mapping) {
  SelectionVector mapped(rows.size());
  if (mapping.empty()) {
    std::ranges::copy(rows, mapped.begin());
  } else {
    std::ranges::transform(rows, mapped.begin(), [&](RowIndex row) { return mapping[row]; });
  }
  return mapped;
}

EvaluationScope::EvaluationScope(const ExprPtr& root, Bindings bindings)
    : outer_(std::exchange(bindings.scope, this)),
      outer_rows_(std::exchange(bindings.scope_rows, {})),
      bindings_(std::move(bindings)) {
  ReferenceMap references;
  count_references(*root, true, references);
  for (const auto& [call, entry] : references) {
    if (entry.count > 1 && entry.is_outside_lambdas && !(outer_ && outer_->is_shared(*call)))
      results_.try_emplace(call);
  }
}

std::optional<Vector> EvaluationScope::evaluate_if_shared(const ExprPtr& call, RowIndices rows) {
  if (const auto found = results_.find(call.get()); found != results_.end())
    return evaluate_shared(call, rows, found->second);
  if (!outer_ || !outer_->is_shared(*call)) return std::nullopt;
  return outer_->evaluate_if_shared(call, rows.empty() ? outer_rows_ : map_row_indices(rows, outer_rows_));
}

Vector EvaluationScope::evaluate_shared(const ExprPtr& call, RowIndices rows, SharedResult& result) {
  if (rows.empty() && result.values.size == 0) result.values = evaluate_call(*call, bindings_);
  if (result.values.size > 0 && result.indices.empty()) return rows.empty() ? result.values : take(result.values, rows);
  const SelectionVector all_rows = make_row_sequence(rows.empty() ? bindings_.row_count : 0);
  if (rows.empty()) rows = all_rows;
  evaluate_missing_rows(call, rows, result);
  return take(result.values, map_row_indices(rows, result.indices));
}

void EvaluationScope::evaluate_missing_rows(const ExprPtr& call, RowIndices rows, SharedResult& result) {
  // Within a lambda, a row occurs once for each of its elements.
  std::vector<RowIndex> missing;
  for (const RowIndex row : rows) {
    if (result.indices.empty() || result.indices[row] == kNoRow) missing.push_back(row);
  }
  if (missing.empty()) return;
  if (!std::ranges::is_sorted(missing)) std::ranges::sort(missing);
  missing.erase(std::ranges::unique(missing).begin(), missing.end());

  Vector added = evaluate_call(*call, take_bindings(call, bindings_, missing));
  const auto offset = static_cast<RowIndex>(result.values.size);
  result.values = offset == 0 ? std::move(added) : concat(call->type, std::array{result.values, added});
  if (result.indices.empty()) result.indices = SelectionVector(bindings_.row_count, kNoRow);
  for (RowIndex i = 0; i < missing.size(); ++i) result.indices[missing[i]] = offset + i;
}

}  // namespace tenon
