#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <functional>
#include <memory>
#include <string>

#include "vector/vector.hpp"

// Resolved expressions: typed, immutable, and naming columns by id alone. They form a DAG: an operand that is mentioned
// twice is one node, which the walkers here visit once.
namespace tenon {

using ColumnId = std::uint64_t;
using ColumnSet = absl::flat_hash_set<ColumnId>;

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;
using Exprs = std::vector<ExprPtr>;
using Vectors = std::span<const Vector>;

class EvaluationScope;

/// The values of the columns and lambda parameters that an expression refers to.
struct Bindings {
  std::size_t row_count = 0;
  std::vector<std::pair<ColumnId, Vector>> columns{};
  /// Set during an evaluation: holds the results of shared nodes.
  EvaluationScope* scope = nullptr;
  /// For each row, its index among the rows of `scope`. Empty when they are the same rows.
  SelectionVector scope_rows{};
};

/// The arguments and settings that a kernel or an accumulator was bound with, so that another process can rebind it.
struct BindInfo;

/// How a call computes its result. Exactly one of `eager` and `lazy` is set.
struct Kernel {
  /// Receives evaluated arguments in any encoding. The caller handles the case that all arguments are constant.
  std::function<Vector(Vectors args, std::size_t row_count)> eager{};
  /// Evaluates the arguments itself, possibly for a subset of the rows.
  std::function<Vector(const Exprs& args, const Bindings& bindings)> lazy{};
  /// Distinguishes calls that have the same name, type and arguments but behave differently.
  std::string bind_key{};
  /// A NULL in any argument makes the result NULL.
  bool propagates_nulls = true;
  bool deterministic = true;
  /// Whether some input makes it throw.
  bool fallible = true;
  /// A user-defined function may be slow or have side effects, so it is evaluated only for rows that the query
  /// requires.
  bool is_udf = false;
  /// For an implicit cast that can map distinct values to one: a version that throws in that case. Join keys use it.
  std::shared_ptr<const Kernel> lossless_cast{};
  /// For a stateful kernel, such as a random generator: returns an `eager` with a new state. It is called for each
  /// execution of a query.
  std::function<decltype(eager)()> create_state{};
  std::shared_ptr<const BindInfo> bind_info{};
};

/// Properties of an expression together with all of its subexpressions.
struct ExprSummary {
  /// The number of calls, counting a shared node once for each reference. Saturates at the maximum.
  std::uint32_t call_count = 0;
  std::uint32_t depth = 1;
  bool deterministic = true;
  bool fallible = false;
  /// It has a column or a lambda parameter.
  bool has_variable = false;
  bool has_udf = false;
};

struct Expr {
  enum class Kind : std::uint8_t { Column, Parameter, Literal, Call };

  bool is_column() const { return kind == Kind::Column; }
  bool is_literal() const { return kind == Kind::Literal; }
  bool is_call(std::string_view function) const { return kind == Kind::Call && name == function; }

  Kind kind;
  DataType type;
  bool nullable = true;
  /// A call's function. A column's name is only for printing.
  std::string name{};
  ColumnId id = 0;
  /// A literal's one row, as a constant.
  Vector value{};
  Exprs args{};
  std::shared_ptr<const Kernel> kernel{};
  /// Set by make_expr.
  ExprSummary summary{};
};

/// Computes the summary. Every expression must be created through this function.
ExprPtr make_expr(Expr expr);

/// Returns a column whose id is unique in this process.
ExprPtr make_column(std::string name, DataType type, bool nullable = true);
ExprPtr make_parameter(std::string name, DataType type, bool nullable);
/// Makes later column ids disjoint from those in the plans that this process receives from a driver.
void use_executor_id_range();
ExprPtr make_literal(const Vector& value);
ExprPtr make_boolean_literal(bool value);
ExprPtr make_int_literal(std::int32_t value);
ExprPtr make_long_literal(std::int64_t value);
ExprPtr make_string_literal(std::string_view value);
ExprPtr make_null_literal(const DataType& type = {});
/// A call that propagates NULLs is nullable whenever an argument is.
ExprPtr make_call(std::string name, DataType type, Exprs args, Kernel kernel, bool nullable = false);
ExprPtr with_nullability(const ExprPtr& expr, bool nullable);
ExprPtr with_args(const ExprPtr& call, Exprs args);

/// Top down. `replace` returns a replacement for its argument, or null to descend into its operands.
ExprPtr rewrite(const ExprPtr& expr, absl::FunctionRef<ExprPtr(const ExprPtr&)> replace);
/// Bottom up. `replace` receives each subexpression with its operands rewritten, and returns it or a replacement.
ExprPtr rewrite_up(const ExprPtr& expr, absl::FunctionRef<ExprPtr(const ExprPtr&)> replace);
/// Whether `expr` is small enough for a traversal that visits a shared node once for each reference.
bool can_walk_as_tree(const ExprPtr& expr);
bool any_subexpression(const ExprPtr& expr, absl::FunctionRef<bool(const ExprPtr&)> predicate);

using Substitution = absl::flat_hash_map<ColumnId, ExprPtr>;
ExprPtr substitute(const ExprPtr& expr, const Substitution& columns);

void add_references(const ExprPtr& expr, ColumnSet& columns);
ColumnSet get_references(const ExprPtr& expr);
bool refers_to_any(const ExprPtr& expr, const ColumnSet& columns);
bool refers_only_to(const ExprPtr& expr, const ColumnSet& columns);
ColumnSet get_column_ids(const Exprs& columns);
std::vector<DataType> get_types(const Exprs& exprs);

bool is_same_expr(const ExprPtr& left, const ExprPtr& right);
bool is_deterministic(const ExprPtr& expr);
bool can_fail(const ExprPtr& expr);
/// Deterministic, and referring to no column or parameter.
bool is_constant(const ExprPtr& expr);
bool is_true_literal(const ExprPtr& expr);
bool any_nullable(const Exprs& exprs);

/// Returns the operands of nested ANDs. The result is empty if `condition` is null or TRUE.
Exprs split_conjuncts(const ExprPtr& condition);

std::string to_string(const ExprPtr& expr);
std::string to_string(const Exprs& exprs);

}  // namespace tenon
