#pragma once

#include "analyzer/analyzer.hpp"

namespace tenon {

struct ResolvedExpr {
  ExprPtr value;
  /// Its text within the default name of an enclosing expression.
  std::string label;
  /// Its name as an output column.
  std::string name = label;
  /// For a plain reference to a column.
  NamePtr origin{};
  std::string metadata = origin ? origin->metadata : "";
  bool is_variable = false;
};

/// A plan node that must run before an expression is evaluated: a subquery's join, a window or a generator.
struct PendingNode {
  Plan::Node node;
  PlanPtr right{};
};
using PendingNodes = std::vector<PendingNode>;
PlanPtr apply_pending_nodes(PlanPtr input, PendingNodes pending_nodes);

/// The aggregate calls of one SELECT, collected as its clauses are resolved.
struct Aggregates {
  std::vector<plan::Aggregation> calls;
  /// The nodes that the calls' arguments need, which run before the aggregation.
  PendingNodes pending_nodes;
  bool has_grouping_sets = false;
};

using ResolvedSubexpressions = absl::flat_hash_map<const ast::Expr*, ResolvedExpr>;

struct ClauseRules {
  std::string_view clause;
  bool allows_windows = false;
  /// Columns that an earlier select() dropped can still be referenced.
  bool resolves_missing_columns = false;
  Aggregates* aggregates = nullptr;
  const std::vector<std::pair<std::string, ast::Over>>* named_windows = nullptr;
  /// Names that are tried before the input's, except inside an aggregate call, and names that are tried after.
  const NameList* preferred_names = nullptr;
  const NameList* fallback_names = nullptr;
  /// Subexpressions of the clause that are already resolved. They do not apply inside an aggregate call.
  const ResolvedSubexpressions* resolved_subexpressions = nullptr;
};

/// Resolves the expressions of one clause against one relation.
class Resolver {
 public:
  Resolver(const QueryScope& context, const AnalyzedRelation& input, ClauseRules rules)
      : context_(context), input_(input), rules_(rules) {}

  ResolvedExpr resolve(const ast::ExprPtr& expr);
  /// A star expands to several results.
  std::vector<ResolvedExpr> resolve_all(const ast::Exprs& exprs);
  ExprPtr resolve_condition(const ast::ExprPtr& expr);
  /// An integer is a position in `outputs`, unless that is empty.
  std::vector<SortKey> resolve_order(const ast::Exprs& keys, const NameList& outputs = {});
  /// Returns one result for each output column of the generator.
  std::vector<ResolvedExpr> resolve_generator(const ast::ExprPtr& call, const ast::Names& names, bool outer = false);
  /// The result has a null column if `name` is not found.
  NameMatch find_column(const ast::Name& name) const;

  PendingNodes take_pending_nodes() { return std::exchange(pending_nodes_, {}); }
  /// Computes `value` once into a new column, for expressions that must not be evaluated repeatedly.
  ExprPtr materialize_expression(const ExprPtr& value);

 private:
  /// A node of the tree, with everything that its meaning depends on: in_aggregate_, the innermost lambda parameter,
  /// and the preferred names.
  using SharedNodeKey = std::tuple<ast::ExprPtr, bool, NamePtr, const NameList*>;

  // resolver.cpp
  ResolvedExpr resolve_node(const ast::ExprPtr& expr);
  NameMatch match_preferred_name(const ast::Names& parts) const;
  ResolvedExpr resolve_name(const ast::Name& name);
  void expand_star(const ast::Star& star, std::vector<ResolvedExpr>& out);
  ResolvedExpr resolve_call(const ast::Call& call, const ast::Exprs& args);
  ResolvedExpr resolve_file_property(const std::string& name, const ast::Exprs& args);
  ResolvedExpr resolve_lambda(const ast::Expr& lambda, const std::vector<StructField>& parameter_fields);
  ResolvedExpr resolve_cast(const ast::Cast& cast, const ast::ExprPtr& value);
  [[noreturn]] void throw_unsupported_in_clause(std::string_view description) const;

  // aggregate_calls.cpp
  struct BoundAggregate {
    plan::Aggregation aggregation;
    std::string label;
  };
  BoundAggregate bind_aggregate_call(const ast::Call& call, const ast::Exprs& args);
  ResolvedExpr resolve_aggregate(const ast::Call& call, const ast::Exprs& args);
  ResolvedExpr resolve_grouping(const ast::Call& call, const ast::Exprs& args);

  // udf_calls.cpp
  std::shared_ptr<const ast::UserFunction> find_udf(const ast::Call& call) const;
  ResolvedExpr resolve_udf_call(const std::string& name, const std::shared_ptr<const ast::UserFunction>& function,
                                const ast::Exprs& args, const ast::Over* over = nullptr);

  // sql_functions.cpp
  ResolvedExpr resolve_sql_function_call(const SqlFunctionDefinition& function, const ast::Exprs& args);

  // subqueries.cpp
  ResolvedExpr resolve_subquery(const ast::Subquery& subquery, const ast::Exprs& args, bool null_means_false);
  ExprPtr resolve_membership(const Exprs& values, const AnalyzedRelationPtr& query, bool null_means_false);
  ExprPtr add_mark_join(const PlanPtr& right, Exprs conditions);

  // windows.cpp
  ResolvedExpr resolve_window(const ast::Over& over, const ast::ExprPtr& function);
  std::string bind_window_function(const ast::Call& call, const ast::Exprs& args, plan::WindowCall& bound);

  const Settings& settings() const { return context_.settings; }

  const QueryScope& context_;
  const AnalyzedRelation& input_;
  ClauseRules rules_;
  PendingNodes pending_nodes_;
  NameList lambda_parameters_;
  /// This query's columns that the current subquery references. They are part of its label.
  std::vector<std::string> correlated_names_;
  bool in_aggregate_ = false;
  /// A node that the tree mentions more than once, such as the operand of a simple CASE, is resolved once.
  absl::flat_hash_map<SharedNodeKey, ResolvedExpr> shared_nodes_;
  /// The conjuncts of the condition that is being resolved, which need not distinguish NULL from FALSE.
  absl::flat_hash_set<const ast::Expr*> conjuncts_;
};

/// Resolves an expression in a clause that has no input columns.
ResolvedExpr resolve_standalone(const ast::ExprPtr& expr, std::string_view clause, const QueryScope& context);
/// Such as " ASC NULLS FIRST".
std::string get_direction_label(const SortKey& key);
/// Visits each node among `expr` and its operands once, until `predicate` is true.
bool any_ast_subexpression(const ast::Expr& expr, absl::FunctionRef<bool(const ast::Expr&)> predicate);
bool is_generator(const ast::Expr& expr);
bool is_window_function(std::string_view name);
/// Compares the partition keys and the order.
bool is_same_window(const plan::Window& left, const plan::Window& right);
std::vector<std::string> list_generator_names();
std::vector<std::string> list_window_function_names();
/// Returns the position that an integer literal in GROUP BY or ORDER BY denotes.
std::optional<std::int32_t> get_ordinal(const ast::Expr& expr);

}  // namespace tenon
