#include "analyzer/extended_aggregation.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "functions/functions.hpp"

namespace tenon {
namespace {

/// Finds the largest subexpressions of a clause that only the aggregation below it can compute.
class AggregationItemFinder {
 public:
  AggregationItemFinder(const AnalyzedRelation& output, const QueryScope& context)
      : input_(*output.sources[0]),
        input_resolver_(context, input_, {}),
        output_resolver_(context, output, {}),
        catalog_(context.analysis_context.catalog) {}

  ast::Exprs find_items(const ast::Exprs& clause) && {
    add_input_expressions(clause);
    return std::move(items_);
  }

 private:
  /// Which of the aggregation's input and output has the columns of an expression. Each overrides those before it.
  enum class Scope : std::uint8_t { Both, Input, Output };

  void add_input_expressions(const ast::Exprs& exprs) {
    for (const ast::ExprPtr& expr : exprs) {
      if (get_scope(expr) == Scope::Input) items_.push_back(expr);
    }
  }

  Scope get_scope(const ast::ExprPtr& expr) {
    check_stack_depth();
    if (const auto found = scopes_.find(expr.get()); found != scopes_.end()) return found->second;
    const Scope scope = compute_scope(expr);
    scopes_.emplace(expr.get(), scope);
    return scope;
  }

  Scope compute_scope(const ast::ExprPtr& expr) {
    if (const auto* name = expr->as<ast::Name>()) return get_name_scope(*name);
    if (expr->as<ast::Over>() || expr->as<ast::Subquery>() || expr->as<ast::Lambda>() || expr->as<ast::Star>())
      return Scope::Output;
    if (const auto* call = expr->as<ast::Call>(); call && is_computed_by_aggregation(*call)) {
      items_.push_back(expr);
      return Scope::Output;
    }
    Scope scope = expr->as<ast::Ordering>() ? Scope::Output : Scope::Both;
    for (const ast::ExprPtr& arg : expr->args) scope = std::max(scope, get_scope(arg));
    if (scope == Scope::Output) add_input_expressions(expr->args);
    return scope;
  }

  Scope get_name_scope(const ast::Name& name) const {
    if (name.position && !name.dataframe) return Scope::Output;
    const NamePtr output_column = output_resolver_.find_column(name).column;
    if (!output_column) return input_resolver_.find_column(name).column ? Scope::Input : Scope::Output;
    const bool is_key = std::ranges::contains(input_.visible, output_column->identity, &NamedColumn::identity);
    return is_key ? Scope::Both : Scope::Output;
  }

  bool is_computed_by_aggregation(const ast::Call& call) const {
    if (const auto udf = call.udf ? call.udf : catalog_.find_function(call.name)) return udf->is_aggregate;
    return is_aggregate(call.name) || call.name == "grouping" || call.name == "grouping_id";
  }

  const AnalyzedRelation& input_;
  Resolver input_resolver_;
  Resolver output_resolver_;
  const SessionCatalog& catalog_;
  absl::flat_hash_map<const ast::Expr*, Scope> scopes_;
  ast::Exprs items_;
};

/// Returns null if one of `items` uses a column that is neither grouped by nor aggregated.
AnalyzedRelationPtr analyze_with_items(const ast::Relation& aggregation, const ast::Exprs& items,
                                       const QueryScope& context) try {
  ast::Select select = *aggregation.as<ast::Select>();
  select.items.append_range(items);
  return analyze_select(select, analyze_relation(aggregation.inputs[0], context), context);
} catch (const Error& error) {
  if (error.condition() != "MISSING_AGGREGATION" && error.condition() != "MISSING_GROUP_BY") throw;
  return nullptr;
}

}  // namespace

ExtendedAggregation extend_aggregation(const AnalyzedRelationPtr& input, const ast::Exprs& clause,
                                       const QueryScope& context) {
  if (!input->aggregation) return {input};
  const ast::Exprs items = AggregationItemFinder(*input, context).find_items(clause);
  const AnalyzedRelationPtr extended =
      items.empty() ? nullptr : analyze_with_items(*input->aggregation, items, context);
  if (!extended) return {input};

  AnalyzedRelation relation{.plan = extended->plan, .visible = {}, .sources = {input}};
  auto next_column = extended->visible.begin();
  for (const NamePtr& named : input->visible)
    relation.visible.push_back(replace_column(named, (*next_column++)->column));
  ResolvedSubexpressions subexpressions;
  for (const ast::ExprPtr& item : items) {
    const NamedColumn& named = **next_column++;
    subexpressions.emplace(item.get(), ResolvedExpr{named.column, named.name});
  }
  return {make_analyzed(std::move(relation)), std::move(subexpressions)};
}

}  // namespace tenon
