#include "functions/skipped_operands.hpp"

#include <algorithm>
#include <numeric>

#include "common/errors.hpp"
#include "functions/evaluate.hpp"
#include "vector/compare.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// Returns nullopt if `expr` is not a constant, or raises an error.
std::optional<Vector> try_evaluate_constant(const ExprPtr& expr, const Bindings& bindings) {
  if (!is_constant(expr)) return std::nullopt;
  try {
    return evaluate(expr, bindings);
  } catch (const Error&) {
    return std::nullopt;
  }
}

ExprPtr find_array_element(const Expr& array, std::int64_t index) {
  return index >= 0 && index < std::ssize(array.args) ? array.args[static_cast<std::size_t>(index)] : nullptr;
}

ExprPtr find_map_value(const Expr& map, const Vector& key, const Bindings& bindings) {
  for (std::size_t i = 0; i + 1 < map.args.size(); i += 2) {
    const std::optional<Vector> candidate = try_evaluate_constant(map.args[i], bindings);
    if (!candidate) return nullptr;
    if (compare_values(*candidate, 0, key, 0) == 0) return map.args[i + 1];
  }
  return nullptr;
}

/// For an extraction from a constructor call, returns the constructor's operand that it selects. Otherwise null.
ExprPtr find_extracted_operand(const Expr& call, const Bindings& bindings) {
  check_stack_depth();
  const bool is_field = call.name.starts_with("field_") && call.kernel;
  if (!is_field && !call.is_call("[index]") && !call.is_call("element_at")) return nullptr;
  ExprPtr source = call.args[0];
  while (ExprPtr operand = find_extracted_operand(*source, bindings)) source = std::move(operand);
  if (is_field) return source->is_call("struct") ? source->args[std::stoul(call.kernel->bind_key)] : nullptr;
  const std::optional<Vector> key = try_evaluate_constant(call.args[1], bindings);
  if (!key || key->is_null(0)) return nullptr;
  if (source->is_call("map")) return find_map_value(*source, *key, bindings);
  const bool indexes_array = source->is_call("array") && call.is_call("[index]");
  return indexes_array ? find_array_element(*source, static_cast<std::int64_t>(key->get_integer(0))) : nullptr;
}

/// Returns the indices of the operands in the order in which Spark evaluates them.
std::vector<std::size_t> get_evaluation_order(const Expr& call) {
  constexpr std::string_view kDivisions[] = {"/", "%", "div", "mod", "pmod"};
  std::vector<std::size_t> order(call.args.size());
  std::ranges::iota(order, 0);
  if (std::ranges::contains(kDivisions, call.name)) std::ranges::reverse(order);
  return order;
}

}  // namespace

std::optional<Vector> evaluate_simplified(const Expr& call, const Bindings& bindings) {
  if (const ExprPtr operand = find_extracted_operand(call, bindings))
    return evaluate(operand, bindings).reinterpret_type(call.type);
  const bool is_connective = call.is_call("and") || call.is_call("or");
  if (!is_connective && !call.kernel->propagates_nulls) return std::nullopt;
  for (const ExprPtr& arg : call.args) {
    std::optional<Vector> value = try_evaluate_constant(arg, bindings);
    if (!value) continue;
    if (!is_connective && value->is_null(0)) return Vector::make_null(call.type, bindings.row_count);
    if (is_connective && !value->is_null(0) && value->at<bool>(0) == call.is_call("or")) return value;
  }
  return std::nullopt;
}

std::vector<Vector> evaluate_operands_until_null(const Expr& call, const Bindings& bindings) {
  std::vector<Vector> operands(call.args.size());
  Buffer required_mask;
  for (const std::size_t index : get_evaluation_order(call)) {
    const ExprPtr& arg = call.args[index];
    if (required_mask && can_fail(arg)) {
      const SelectionVector rows = mask_to_indices(required_mask.as<std::uint8_t>(), bindings.row_count);
      const SelectionVector sources(bindings.row_count, kNoRow);
      for (RowIndex i = 0; i < rows.size(); ++i) sources[rows[i]] = i;
      operands[index] = rows.empty() ? Vector::make_null(arg->type, bindings.row_count)
                                     : take_or_null(evaluate_rows(arg, bindings, rows), sources);
    } else {
      operands[index] = evaluate(arg, bindings);
    }
    if (call.kernel->propagates_nulls)
      required_mask = intersect_validity(required_mask, get_flat_validity(operands[index]), bindings.row_count);
  }
  return operands;
}

}  // namespace tenon
