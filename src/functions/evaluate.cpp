#include "functions/evaluate.hpp"

#include <algorithm>
#include <optional>

#include "common/error_origin.hpp"
#include "common/errors.hpp"
#include "functions/bind_info.hpp"
#include "functions/evaluation_scope.hpp"
#include "functions/skipped_operands.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// The smallest expression with a shared node: one call, and two references to another.
constexpr std::uint32_t kMinCallCountForSharing = 3;
/// Searching a larger expression for its columns at each level of nesting would take quadratic time.
constexpr std::uint32_t kMaxCallCountForPruning = 64;

Vector run_once(const Kernel& kernel, std::vector<Vector> args, std::size_t row_count) {
  for (Vector& arg : args) arg.size = 1;
  return kernel.eager(args, 1).repeat_row(0, row_count);
}

/// For one dictionary argument among constants: runs the kernel once for each distinct value.
std::optional<Vector> run_on_dictionary(const Kernel& kernel, std::vector<Vector> args, std::size_t varying_index) {
  const Vector encoded = args[varying_index];
  const std::size_t distinct_count = encoded.dictionary().size;
  for (Vector& arg : args) arg.size = distinct_count;
  args[varying_index] = encoded.dictionary();
  Vector results;
  try {
    results = flatten(kernel.eager(args, distinct_count));
  } catch (const Error&) {
    // The failing dictionary entry may not be referenced by any row.
    return std::nullopt;
  }
  // A kernel that only changes the collation leaves the dictionary its identity, by which consumers cache.
  if (results.type == TypeId::String && encoded.type == TypeId::String && !results.validity &&
      results.data<StringView>() == encoded.dictionary().data<StringView>()) {
    Vector unchanged = encoded;
    unchanged.type = results.type;
    return unchanged;
  }
  Vector result = is_string_or_binary(results.type) && !results.validity
                      ? Vector::make_dictionary(std::make_shared<const std::vector<Vector>>(1, results), encoded.values,
                                                encoded.size)
                      : take(results, {encoded.data<RowIndex>(), encoded.size});
  result.validity = intersect_validity(result.validity, encoded.validity, encoded.size);
  return result;
}

bool is_null_constant(const Vector& value) { return value.is_constant() && value.is_null(0); }

Vector run_kernel(const Expr& call, std::vector<Vector> args, std::size_t row_count) {
  const Kernel& kernel = *call.kernel;
  std::size_t varying_count = 0;
  std::size_t varying_index = 0;
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (kernel.propagates_nulls && is_null_constant(args[i])) return Vector::make_null(call.type, row_count);
    if (args[i].is_constant()) continue;
    ++varying_count;
    varying_index = i;
  }
  if (kernel.deterministic && varying_count == 0) return run_once(kernel, std::move(args), row_count);
  if (kernel.deterministic && kernel.propagates_nulls && varying_count == 1 && args[varying_index].is_dictionary() &&
      args[varying_index].dictionary().size * 2 <= row_count) {
    if (auto result = run_on_dictionary(kernel, args, varying_index)) return *std::move(result);
  }
  return kernel.eager(args, row_count);
}

/// An eager kernel gets each operand evaluated for all rows.
Vector evaluate_speculatively(const Expr& call, const Bindings& bindings) {
  if (call.kernel->lazy) return call.kernel->lazy(call.args, bindings);
  std::vector<Vector> args;
  args.reserve(call.args.size());
  for (const ExprPtr& arg : call.args) {
    args.push_back(evaluate(arg, bindings));
    if (call.kernel->propagates_nulls && is_null_constant(args.back()))
      return Vector::make_null(call.type, bindings.row_count);
  }
  return run_kernel(call, std::move(args), bindings.row_count);
}

/// Evaluates only what Spark would.
Vector evaluate_exactly(const Expr& call, const Bindings& bindings) {
  if (std::optional<Vector> result = evaluate_simplified(call, bindings)) return *std::move(result);
  if (call.kernel->lazy) return call.kernel->lazy(call.args, bindings);
  return run_kernel(call, evaluate_operands_until_null(call, bindings), bindings.row_count);
}

}  // namespace

Vector evaluate_call(const Expr& call, const Bindings& bindings) {
  check_stack_depth();
  const ScopedOrigin origin(call.kernel->bind_info ? call.kernel->bind_info->origin.get() : nullptr);
  if (!bindings.scope || !bindings.scope->has_error()) {
    try {
      return evaluate_speculatively(call, bindings);
    } catch (const Error&) {
      if (!can_evaluate_again(call) || std::ranges::none_of(call.args, can_fail)) throw;
      if (bindings.scope) bindings.scope->record_error();
    }
  }
  return evaluate_exactly(call, bindings);
}

Vector evaluate(const ExprPtr& expr, const Bindings& bindings) {
  if (expr->is_literal()) return expr->value.slice(0, bindings.row_count);
  if (bindings.row_count == 0) return Vector::make_null(expr->type, 0);
  if (expr->kind == Expr::Kind::Call) {
    if (!bindings.scope) {
      return expr->summary.call_count < kMinCallCountForSharing ? evaluate_call(*expr, bindings)
                                                                : evaluate_in_new_scope(expr, bindings);
    }
    if (auto shared = bindings.scope->evaluate_if_shared(expr, bindings.scope_rows)) return *std::move(shared);
    return evaluate_call(*expr, bindings);
  }
  for (const auto& [id, values] : bindings.columns) {
    if (id == expr->id) return values;
  }
  throw_error("INTERNAL_ERROR", "The column {} has no value.", to_string(expr));
}

Vector evaluate_in_new_scope(const ExprPtr& expr, Bindings bindings) {
  EvaluationScope scope(expr, std::move(bindings));
  return evaluate(expr, scope.get_bindings());
}

Bindings take_bindings(const ExprPtr& expr, const Bindings& bindings, RowIndices rows) {
  Bindings result{.row_count = rows.size(), .scope = bindings.scope};
  if (bindings.scope && bindings.scope->has_shared_nodes())
    result.scope_rows = map_row_indices(rows, bindings.scope_rows);
  const bool takes_all = expr->summary.call_count > kMaxCallCountForPruning;
  for (const auto& [id, values] : bindings.columns) {
    if (takes_all || any_subexpression(expr, [&](const ExprPtr& subexpression) { return subexpression->id == id; }))
      result.columns.emplace_back(id, take(values, rows));
  }
  return result;
}

Vector evaluate_rows(const ExprPtr& expr, const Bindings& bindings, RowIndices rows) {
  return rows.size() == bindings.row_count ? evaluate(expr, bindings)
                                           : evaluate(expr, take_bindings(expr, bindings, rows));
}

Vector evaluate_constant(const ExprPtr& expr) { return evaluate(expr, {1}).repeat_row(0, 1); }

}  // namespace tenon
