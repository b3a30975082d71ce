#include "plan/expr.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include <ranges>
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "vector/compare.hpp"
#include "vector/text/format.hpp"

namespace tenon {
namespace {

std::atomic<ColumnId> next_id{1};

/// Up to this many calls, revisiting a shared node costs less than memoizing it.
constexpr std::uint32_t kMaxSmallCallCount = 16;
constexpr std::uint32_t kMaxTreeWalkCallCount = 1U << 15;

using ExprSet = absl::flat_hash_set<const Expr*>;
using ExprMap = absl::flat_hash_map<const Expr*, ExprPtr>;
using Replacer = absl::FunctionRef<ExprPtr(const ExprPtr&)>;

bool is_small(const ExprPtr& expr) { return expr->summary.call_count <= kMaxSmallCallCount; }

/// Records the visit. A small expression always counts as new.
bool is_first_visit(const ExprPtr& expr, ExprSet& visited) {
  return is_small(expr) || visited.insert(expr.get()).second;
}

ExprPtr make_variable(Expr::Kind kind, std::string name, DataType type, bool nullable) {
  return make_expr(
      {.kind = kind, .type = std::move(type), .nullable = nullable, .name = std::move(name), .id = next_id++});
}

bool is_commutative(const Expr& call) {
  return call.name == "+" || call.name == "*" || call.name == "=" || call.name == "<=>";
}

void add_conjuncts(const ExprPtr& condition, ExprSet& visited, Exprs& conjuncts) {
  if (!is_first_visit(condition, visited)) return;
  if (condition->is_call("and")) {
    check_stack_depth();
    for (const ExprPtr& operand : condition->args) add_conjuncts(operand, visited, conjuncts);
  } else if (!is_true_literal(condition)) {
    conjuncts.push_back(condition);
  }
}

/// `before` may replace a subexpression, which ends the descent. Otherwise `after` receives it with its operands
/// rewritten.
ExprPtr rewrite_once(const ExprPtr& expr, Replacer before, Replacer after, ExprMap& rewritten) {
  const bool is_call = expr->kind == Expr::Kind::Call;
  if (const auto found = is_call ? rewritten.find(expr.get()) : rewritten.end(); found != rewritten.end())
    return found->second;
  ExprPtr result = before(expr);
  if (!result) {
    check_stack_depth();
    Exprs args;
    for (const ExprPtr& arg : expr->args) args.push_back(rewrite_once(arg, before, after, rewritten));
    result = after(with_args(expr, std::move(args)));
  }
  if (is_call) rewritten.emplace(expr.get(), result);
  return result;
}

bool any_unvisited_subexpression(const ExprPtr& expr, absl::FunctionRef<bool(const ExprPtr&)> predicate,
                                 ExprSet& visited) {
  if (!is_first_visit(expr, visited)) return false;
  check_stack_depth();
  return predicate(expr) || std::ranges::any_of(expr->args, [&](const ExprPtr& arg) {
           return any_unvisited_subexpression(arg, predicate, visited);
         });
}

class ExprComparer {
 public:
  bool are_equal(const ExprPtr& left, const ExprPtr& right) {
    if (left == right) return true;
    if (left->kind != right->kind || left->id != right->id) return false;
    if (left->id != 0) return true;
    if (left->type != right->type || left->summary.depth != right->summary.depth) return false;
    if (left->is_literal())
      return format_sql_literal(left->value, 0) == format_sql_literal(right->value, 0) &&
             compare_values(left->value, 0, right->value, 0) == 0;
    if (is_small(left)) return are_equal_calls(*left, *right);
    const std::pair key(left.get(), right.get());
    if (const auto found = results_.find(key); found != results_.end()) return found->second;
    const bool equal = are_equal_calls(*left, *right);
    results_.emplace(key, equal);
    return equal;
  }

 private:
  bool are_equal_calls(const Expr& left, const Expr& right) {
    check_stack_depth();
    const auto equal = [this](const ExprPtr& a, const ExprPtr& b) { return are_equal(a, b); };
    return left.name == right.name && left.kernel->deterministic && left.kernel->bind_key == right.kernel->bind_key &&
           (std::ranges::equal(left.args, right.args, equal) ||
            (is_commutative(left) && std::ranges::equal(left.args, right.args | std::views::reverse, equal)));
  }

  absl::flat_hash_map<std::pair<const Expr*, const Expr*>, bool> results_;
};

/// A large shared node is written out at its first mention only.
std::string format_expr(const ExprPtr& expr, ExprSet& visited) {
  check_stack_depth();
  if (expr->id != 0) return fmt::format("{}#{}", expr->name, expr->id);
  if (expr->is_literal()) return truncate_for_message(format_sql_literal(expr->value, 0));
  if (!is_first_visit(expr, visited)) return "...";
  std::vector<std::string> operands;
  for (const ExprPtr& arg : expr->args) operands.push_back(format_expr(arg, visited));
  if (expr->is_call("cast")) return fmt::format("cast({} as {})", operands[0], expr->type.simpleString());
  const bool infix = expr->is_call("and") || expr->is_call("or") || (operands.size() == 2 && !is_letter(expr->name[0]));
  if (!infix) return fmt::format("{}({})", expr->name, join_strings(operands, ", "));
  return "(" + join_strings(operands, " " + to_ascii_upper(expr->name) + " ") + ")";
}

}  // namespace

ExprPtr make_expr(Expr expr) {
  ExprSummary summary{.has_variable = expr.id != 0};
  std::uint64_t call_count = 0;
  if (expr.kernel) {
    call_count = 1;
    summary.deterministic = expr.kernel->deterministic;
    summary.fallible = expr.kernel->fallible;
    summary.has_udf = expr.kernel->is_udf;
  }
  for (const ExprPtr& arg : expr.args) {
    call_count += arg->summary.call_count;
    summary.depth = std::max(summary.depth, arg->summary.depth + 1);
    summary.deterministic &= arg->summary.deterministic;
    summary.fallible |= arg->summary.fallible;
    summary.has_variable |= arg->summary.has_variable;
    summary.has_udf |= arg->summary.has_udf;
  }
  summary.call_count = static_cast<std::uint32_t>(std::min<std::uint64_t>(call_count, UINT32_MAX));
  expr.summary = summary;
  return std::make_shared<const Expr>(std::move(expr));
}

ExprPtr make_column(std::string name, DataType type, bool nullable) {
  return make_variable(Expr::Kind::Column, std::move(name), std::move(type), nullable);
}

ExprPtr make_parameter(std::string name, DataType type, bool nullable) {
  return make_variable(Expr::Kind::Parameter, std::move(name), std::move(type), nullable);
}

void use_executor_id_range() { next_id |= ColumnId{1} << 62; }

ExprPtr make_literal(const Vector& value) {
  return make_expr(
      {.kind = Expr::Kind::Literal, .type = value.type, .nullable = value.is_null(0), .value = value.repeat_row(0, 1)});
}

ExprPtr make_boolean_literal(bool value) { return make_literal(Vector::make_scalar(BooleanType, value)); }
ExprPtr make_int_literal(std::int32_t value) { return make_literal(Vector::make_scalar(IntegerType, value)); }
ExprPtr make_long_literal(std::int64_t value) { return make_literal(Vector::make_scalar(LongType, value)); }
ExprPtr make_string_literal(std::string_view value) {
  return make_literal(Vector::make_string_scalar(StringType, value));
}
ExprPtr make_null_literal(const DataType& type) { return make_literal(Vector::make_null(type, 1)); }

ExprPtr make_call(std::string name, DataType type, Exprs args, Kernel kernel, bool nullable) {
  nullable = nullable || (kernel.propagates_nulls && any_nullable(args));
  return make_expr({.kind = Expr::Kind::Call,
                    .type = std::move(type),
                    .nullable = nullable,
                    .name = std::move(name),
                    .args = std::move(args),
                    .kernel = std::make_shared<const Kernel>(std::move(kernel))});
}

ExprPtr with_nullability(const ExprPtr& expr, bool nullable) {
  if (expr->nullable == nullable) return expr;
  Expr copy = *expr;
  copy.nullable = nullable;
  return make_expr(std::move(copy));
}

ExprPtr with_args(const ExprPtr& call, Exprs args) {
  if (args == call->args) return call;
  Expr copy = *call;
  copy.nullable |= any_nullable(args) && !any_nullable(call->args) && call->kernel->propagates_nulls;
  copy.args = std::move(args);
  return make_expr(std::move(copy));
}

ExprPtr rewrite(const ExprPtr& expr, Replacer replace) {
  ExprMap rewritten;
  return rewrite_once(expr, replace, [](const ExprPtr& subexpression) { return subexpression; }, rewritten);
}

ExprPtr rewrite_up(const ExprPtr& expr, Replacer replace) {
  ExprMap rewritten;
  return rewrite_once(expr, [](const ExprPtr&) { return ExprPtr(); }, replace, rewritten);
}

bool can_walk_as_tree(const ExprPtr& expr) { return expr->summary.call_count <= kMaxTreeWalkCallCount; }

bool any_subexpression(const ExprPtr& expr, absl::FunctionRef<bool(const ExprPtr&)> predicate) {
  ExprSet visited;
  return any_unvisited_subexpression(expr, predicate, visited);
}

ExprPtr substitute(const ExprPtr& expr, const Substitution& columns) {
  return rewrite(expr, [&](const ExprPtr& subexpression) {
    const auto found = subexpression->is_column() ? columns.find(subexpression->id) : columns.end();
    return found == columns.end() ? nullptr : found->second;
  });
}

void add_references(const ExprPtr& expr, ColumnSet& columns) {
  any_subexpression(expr, [&](const ExprPtr& subexpression) {
    if (subexpression->is_column()) columns.insert(subexpression->id);
    return false;
  });
}

ColumnSet get_references(const ExprPtr& expr) {
  ColumnSet columns;
  add_references(expr, columns);
  return columns;
}

bool refers_to_any(const ExprPtr& expr, const ColumnSet& columns) {
  return any_subexpression(expr, [&](const ExprPtr& subexpression) {
    return subexpression->is_column() && columns.contains(subexpression->id);
  });
}

bool refers_only_to(const ExprPtr& expr, const ColumnSet& columns) {
  return !any_subexpression(expr, [&](const ExprPtr& subexpression) {
    return subexpression->is_column() && !columns.contains(subexpression->id);
  });
}

ColumnSet get_column_ids(const Exprs& columns) {
  ColumnSet ids;
  for (const ExprPtr& column : columns) ids.insert(column->id);
  return ids;
}

std::vector<DataType> get_types(const Exprs& exprs) {
  std::vector<DataType> types;
  for (const ExprPtr& expr : exprs) types.push_back(expr->type);
  return types;
}

bool is_same_expr(const ExprPtr& left, const ExprPtr& right) { return ExprComparer().are_equal(left, right); }
bool is_deterministic(const ExprPtr& expr) { return expr->summary.deterministic; }
bool can_fail(const ExprPtr& expr) { return expr->summary.fallible; }
bool is_constant(const ExprPtr& expr) { return expr->summary.deterministic && !expr->summary.has_variable; }

bool is_true_literal(const ExprPtr& expr) {
  return expr->is_literal() && expr->type == TypeId::Boolean && !expr->value.is_null(0) && expr->value.at<bool>(0);
}

bool any_nullable(const Exprs& exprs) {
  return std::ranges::any_of(exprs, [](const ExprPtr& expr) { return expr->nullable; });
}

Exprs split_conjuncts(const ExprPtr& condition) {
  Exprs conjuncts;
  ExprSet visited;
  if (condition) add_conjuncts(condition, visited, conjuncts);
  return conjuncts;
}

std::string to_string(const ExprPtr& expr) {
  ExprSet visited;
  return format_expr(expr, visited);
}

std::string to_string(const Exprs& exprs) {
  std::vector<std::string> descriptions;
  for (const ExprPtr& expr : exprs) descriptions.push_back(to_string(expr));
  return join_strings(descriptions, ", ");
}

}  // namespace tenon
