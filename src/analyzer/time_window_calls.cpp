#include <algorithm>

#include "analyzer/time_windows.hpp"
#include "common/errors.hpp"

namespace tenon {
namespace {

using AstRewrite = absl::FunctionRef<ast::ExprPtr(const ast::ExprPtr&)>;

bool is_time_window_call(const ast::Expr& expr) {
  const auto* call = expr.as<ast::Call>();
  return call && !call->udf &&
         (call->name == "window" || call->name == "session_window" || call->name == "window_time");
}

/// Calls `visit` for each expression of `clause`, which may be const. Grouping keys are first.
template <class Clause, class Visit>
void visit_clause_exprs(Clause& clause, Visit visit) {
  const auto visit_each = [&](auto& exprs) { std::ranges::for_each(exprs, visit); };
  if constexpr (std::is_same_v<const Clause, const ast::Filter>) {
    visit(clause.condition);
  } else if constexpr (std::is_same_v<const Clause, const ast::Sort>) {
    visit_each(clause.keys);
  } else {
    if (clause.group_by) visit_each(clause.group_by->keys);
    visit_each(clause.items);
    if (clause.having) visit(clause.having);
    if (clause.qualify) visit(clause.qualify);
    visit_each(clause.order_by);
    for (auto& [name, over] : clause.windows) {
      visit_each(over.partition);
      visit_each(over.order);
    }
  }
}

bool has_time_window_call(const ast::ExprPtr& expr) {
  if (expr->args.empty()) return is_time_window_call(*expr);
  return any_ast_subexpression(*expr, [](const ast::Expr& subexpression) {
    const auto* over = subexpression.as<ast::Over>();
    return is_time_window_call(subexpression) || (over && (std::ranges::any_of(over->partition, has_time_window_call) ||
                                                           std::ranges::any_of(over->order, has_time_window_call)));
  });
}

/// Replaces each subexpression, bottom up, with the result of a function. A shared node stays shared.
class AstRewriter {
 public:
  explicit AstRewriter(AstRewrite replace) : replace_(replace) {}

  template <class Clause>
  void rewrite_clause(Clause& clause) {
    visit_clause_exprs(clause, [&](ast::ExprPtr& expr) { expr = rewrite_expr(expr); });
  }

 private:
  ast::ExprPtr rewrite_expr(const ast::ExprPtr& expr) {
    check_stack_depth();
    if (const auto found = results_.find(expr); found != results_.end()) return found->second;
    ast::Expr::Node node = expr->node;
    ast::Exprs args = expr->args;
    const auto rewrite_each = [&](ast::Exprs& operands) {
      for (ast::ExprPtr& operand : operands) operand = rewrite_expr(operand);
    };
    rewrite_each(args);
    if (auto* over = std::get_if<ast::Over>(&node)) {
      rewrite_each(over->partition);
      rewrite_each(over->order);
    }
    ast::ExprPtr result = replace_(ast::make_expr(std::move(node), std::move(args)));
    results_.emplace(expr, result);
    return result;
  }

  AstRewrite replace_;
  absl::flat_hash_map<ast::ExprPtr, ast::ExprPtr> results_;
};

/// The input of a clause, with a column for each distinct call so far.
class WindowedInput {
 public:
  WindowedInput(AnalyzedRelationPtr input, const QueryScope& context) : input_(std::move(input)), context_(context) {}

  const AnalyzedRelationPtr& relation() const { return input_; }

  /// Returns a reference to the column of `call`.
  ast::ExprPtr add_call(const ast::Expr& call) {
    const std::string& function = call.as<ast::Call>()->name;
    Resolver resolver(context_, *input_, {"the arguments of a time window"});
    const std::vector<ResolvedExpr> args = resolver.resolve_all(call.args);
    PendingNodes nodes = resolver.take_pending_nodes();
    TimeWindowColumn column = bind_time_window(function, args, context_.settings);
    Entry entry{.function = function, .definition = describe_definition(args, column), .level = get_level(args)};
    for (const Entry& other : entries_) {
      if (other.function == function && std::ranges::equal(other.definition, entry.definition, is_same_expr))
        return other.reference;
      if (function != "window_time" && other.function != "window_time" && other.level == entry.level) {
        throw_error("_LEGACY_ERROR_TEMP_1039",
                    "One clause cannot have two different time or session windows. Compute each in its own select.");
      }
    }
    nodes.append_range(column.nodes);
    entry.column = column.name->column;
    entry.reference = add_column(column.name, apply_pending_nodes(input_->plan, std::move(nodes)));
    return entries_.emplace_back(std::move(entry)).reference;
  }

  /// A star does not expand to the added columns.
  ast::ExprPtr exclude_added_columns(ast::Star star) const {
    for (const Entry& entry : entries_) star.except.push_back(entry.reference);
    return ast::make_expr(std::move(star));
  }

 private:
  struct Entry {
    std::string function;
    /// Equal for calls that have the same result.
    Exprs definition;
    /// The number of calls that are nested in its first argument.
    std::size_t level;
    ExprPtr column{};
    ast::ExprPtr reference{};
  };

  /// Durations are compared by value, however they are spelled.
  static Exprs describe_definition(const std::vector<ResolvedExpr>& args, const TimeWindowColumn& column) {
    if (column.name->name != "window") return {args.front().value, args.back().value};
    Exprs definition = std::get<plan::Project>(column.nodes.back().node).assignments[0].value->args;
    definition[0] = args[0].value;
    return definition;
  }

  std::size_t get_level(const std::vector<ResolvedExpr>& args) const {
    std::size_t level = 0;
    for (const Entry& entry : entries_) {
      if (refers_to_any(args[0].value, {entry.column->id})) level = std::max(level, entry.level + 1);
    }
    return level;
  }

  /// If the input has a column of the same name, that name keeps its meaning.
  ast::ExprPtr add_column(const NamePtr& name, const PlanPtr& plan) {
    const AnalyzedRelationPtr added = make_analyzed({.plan = plan, .visible = {name}});
    AnalyzedRelation result = *derive_relation(input_, plan);
    result.sources.push_back(added);
    const bool is_shadowed = std::ranges::any_of(
        result.visible, [&](const NamePtr& other) { return context_.settings.is_same_name(other->name, name->name); });
    NameList& names = is_shadowed ? result.hidden : result.visible;
    names.insert(names.begin(), name);
    input_ = make_analyzed(std::move(result));
    return ast::make_expr(ast::Name{.parts = {name->name}, .dataframe = added, .position = 0});
  }

  AnalyzedRelationPtr input_;
  const QueryScope& context_;
  std::vector<Entry> entries_;
};

}  // namespace

template <class Clause>
std::optional<WindowedClause<Clause>> extract_time_windows(const Clause& clause, const AnalyzedRelationPtr& input,
                                                           const QueryScope& context) {
  bool has_call = false;
  visit_clause_exprs(clause, [&](const ast::ExprPtr& expr) { has_call = has_call || has_time_window_call(expr); });
  if (!has_call) return std::nullopt;

  Clause rewritten = clause;
  WindowedInput windowed(input, context);
  const auto replace_call = [&](const ast::ExprPtr& expr) {
    return is_time_window_call(*expr) ? windowed.add_call(*expr) : expr;
  };
  const auto replace_star = [&](const ast::ExprPtr& expr) {
    return expr->as<ast::Star>() ? windowed.exclude_added_columns(*expr->as<ast::Star>()) : expr;
  };
  AstRewriter(replace_call).rewrite_clause(rewritten);
  AstRewriter(replace_star).rewrite_clause(rewritten);
  return WindowedClause<Clause>{std::move(rewritten), windowed.relation()};
}

template std::optional<WindowedClause<ast::Select>> extract_time_windows(const ast::Select&, const AnalyzedRelationPtr&,
                                                                         const QueryScope&);
template std::optional<WindowedClause<ast::Filter>> extract_time_windows(const ast::Filter&, const AnalyzedRelationPtr&,
                                                                         const QueryScope&);
template std::optional<WindowedClause<ast::Sort>> extract_time_windows(const ast::Sort&, const AnalyzedRelationPtr&,
                                                                       const QueryScope&);

}  // namespace tenon
