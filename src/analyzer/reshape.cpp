#include "analyzer/resolver.hpp"
#include "casts/coercion.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/evaluate.hpp"
#include "functions/functions.hpp"
#include "vector/text/format.hpp"

// LATERAL VIEW, PIVOT and UNPIVOT.
namespace tenon {
namespace {

void add_referenced_columns(const ast::Exprs& exprs, const Resolver& resolver,
                            absl::flat_hash_set<std::uint64_t>& identities) {
  for (const ast::ExprPtr& expr : exprs) {
    any_ast_subexpression(*expr, [&](const ast::Expr& subexpression) {
      const auto* name = subexpression.as<ast::Name>();
      if (const NamePtr found = name ? resolver.find_column(*name).column : nullptr) identities.insert(found->identity);
      return false;
    });
  }
}

NameList find_unreferenced_columns(const AnalyzedRelation& input, std::initializer_list<ast::Exprs> uses,
                                   const QueryScope& context) {
  absl::flat_hash_set<std::uint64_t> referenced;
  for (const ast::Exprs& exprs : uses) add_referenced_columns(exprs, Resolver(context, input, {}), referenced);
  NameList names = input.visible;
  std::erase_if(names, [&](const NamePtr& named) { return referenced.contains(named->identity); });
  return names;
}

/// Restricts every aggregate call in an expression to the rows that meet a condition.
class AggregateRestrictor {
 public:
  /// With `first_last_skip_nulls`, first and last also skip NULL values.
  AggregateRestrictor(ast::ExprPtr condition, bool first_last_skip_nulls)
      : condition_(std::move(condition)), first_last_skip_nulls_(first_last_skip_nulls) {}

  ast::ExprPtr restrict_calls(const ast::ExprPtr& expr) {
    if (const auto* call = expr->as<ast::Call>(); call && is_aggregate(call->name))
      return restrict_call(*call, expr->args);
    if (const auto found = rewritten_.find(expr); found != rewritten_.end()) return found->second;
    ast::Exprs args;
    for (const ast::ExprPtr& arg : expr->args) args.push_back(restrict_calls(arg));
    return rewritten_.emplace(expr, ast::make_expr(expr->node, std::move(args))).first->second;
  }

 private:
  ast::ExprPtr restrict_call(ast::Call call, const ast::Exprs& args) const {
    constexpr std::string_view kFirstLastFunctions[] = {"first", "first_value", "last", "last_value"};
    call.filter = call.filter ? ast::make_conjunction("and", call.filter, condition_) : condition_;
    if (first_last_skip_nulls_ && !args.empty() && std::ranges::contains(kFirstLastFunctions, call.name))
      call.filter = ast::make_conjunction("and", call.filter, ast::make_call("isnotnull", {args[0]}));
    return ast::make_expr(std::move(call), args);
  }

  ast::ExprPtr condition_;
  bool first_last_skip_nulls_;
  absl::flat_hash_map<ast::ExprPtr, ast::ExprPtr> rewritten_;
};

ast::ExprPtr strip_alias(const ast::ExprPtr& expr) { return expr->as<ast::Alias>() ? expr->args[0] : expr; }

}  // namespace

AnalyzedRelationPtr analyze_lateral_view(const ast::LateralView& view, const AnalyzedRelationPtr& input,
                                         const QueryScope& context) {
  Resolver resolver(context, *input, {"LATERAL VIEW"});
  AnalyzedRelation result = *derive_relation(input, input->plan);
  for (const ResolvedExpr& column : resolver.resolve_generator(view.generator, view.columns, view.outer)) {
    result.visible.push_back(make_named_column(
        column.name, column.value->is_column() ? column.value : resolver.materialize_expression(column.value),
        view.name));
  }
  result.plan = apply_pending_nodes(input->plan, resolver.take_pending_nodes());
  return make_analyzed(std::move(result));
}

AnalyzedRelationPtr analyze_pivot(const ast::Pivot& pivot, const AnalyzedRelationPtr& input,
                                  const QueryScope& context) {
  ast::Select select{.items = {}, .group_by = ast::GroupBy{pivot.keys.value_or(ast::Exprs{})}, .keys_first = true};
  if (!pivot.keys) {
    for (const NamePtr& named : find_unreferenced_columns(*input, {pivot.columns, pivot.aggregates}, context)) {
      select.group_by->keys.push_back(ast::make_expr(
          ast::Name{named->qualifier.empty() ? ast::Names{named->name} : ast::Names{named->qualifier, named->name}}));
    }
  }
  const ast::ExprPtr pivot_key = pivot.columns.size() == 1 ? pivot.columns[0] : ast::make_call("struct", pivot.columns);
  const DataType pivot_key_type = Resolver(context, *input, {"PIVOT"}).resolve(pivot_key).value->type;
  const AnalyzedRelationPtr aggregates =
      analyze_select({.items = pivot.aggregates, .group_by = ast::GroupBy{}}, input, context);
  // When every aggregate is a number or a boolean, Spark gives NULL for a combination that has no rows, even for a
  // count. Otherwise it replaces the values of other combinations with NULL, and makes first and last skip NULL.
  const bool absent_is_null = std::ranges::all_of(aggregates->visible, [](const NamePtr& aggregate) {
    return is_numeric(aggregate->column->type) || aggregate->column->type == TypeId::Boolean;
  });
  for (const ast::ExprPtr& value : pivot.values) {
    const ResolvedExpr resolved = resolve_standalone(value, "PIVOT", context);
    if (!is_constant(resolved.value))
      throw_error("NON_LITERAL_PIVOT_VALUES", "A pivot value must be a constant, not {}.", resolved.label);
    const Vector constant = evaluate_constant(resolved.value);
    const std::string name = value->as<ast::Alias>()
                                 ? resolved.name
                                 : format_value(constant, 0, context.settings.time_zone, TextStyle::Cast);
    const ast::ExprPtr condition = ast::make_call(
        "<=>", {pivot_key, ast::make_literal(cast_vector(constant, make_nullable(pivot_key_type), context.settings))});
    AggregateRestrictor restrictor(condition, !absent_is_null);
    const ast::ExprPtr has_rows = ast::make_call(
        ">",
        {restrictor.restrict_calls(ast::make_call("count", {ast::make_int_literal(1)})), ast::make_int_literal(0)});
    for (std::size_t i = 0; i < pivot.aggregates.size(); ++i) {
      const ast::ExprPtr cell = restrictor.restrict_calls(strip_alias(pivot.aggregates[i]));
      select.items.push_back(
          ast::make_alias(absent_is_null ? ast::make_call("when", {has_rows, cell}) : cell,
                          pivot.aggregates.size() == 1 ? name : name + "_" + aggregates->visible[i]->name));
    }
  }
  return analyze_select(select, input, context);
}

AnalyzedRelationPtr analyze_unpivot(ast::Unpivot unpivot, const AnalyzedRelationPtr& input, const QueryScope& context) {
  for (const NamePtr& named :
       unpivot.groups.empty() && unpivot.ids ? find_unreferenced_columns(*input, {*unpivot.ids}, context) : NameList{})
    unpivot.groups.emplace_back("", ast::Exprs{ast::make_column_name(named->name)});
  if (unpivot.groups.empty()) throw_error("UNPIVOT_REQUIRES_VALUE_COLUMNS", "UNPIVOT needs at least one value column.");
  Resolver resolver(context, *input, {"UNPIVOT"});
  plan::Expand expand;
  std::vector<DataType> types(unpivot.value_columns.size());
  ast::Exprs value_columns;
  for (const auto& [label, values] : unpivot.groups) {
    if (values.size() != types.size())
      throw_error("UNPIVOT_VALUE_SIZE_MISMATCH", "Each group of UNPIVOT needs {} columns.", types.size());
    Exprs& row = expand.projections.emplace_back(1);
    std::vector<std::string> names;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const ResolvedExpr value = resolver.resolve(values[i]);
      const auto wider = find_wider_type_without_string_promotion(types[i], value.value->type, context.settings);
      if (!wider)
        throw_error("UNPIVOT_VALUE_DATA_TYPE_MISMATCH", "UNPIVOT's columns have no common type: \"{}\" and \"{}\".",
                    types[i].sql(), value.value->type.sql());
      types[i] = *wider;
      row.push_back(value.value);
      names.push_back(value.name);
      value_columns.push_back(values[i]);
    }
    row[0] = make_string_literal(label.empty() ? join_strings(names, "_") : label);
  }
  expand.columns = {make_column(unpivot.label_column, StringType, false)};
  Exprs has_value;
  for (std::size_t i = 0; i < types.size(); ++i) {
    for (Exprs& row : expand.projections) row[i + 1] = make_implicit_cast(row[i + 1], types[i], context.settings);
    expand.columns.push_back(make_column(unpivot.value_columns[i], types[i]));
    has_value.push_back(bind_call("isnotnull", {expand.columns.back()}, context.settings));
  }
  const AnalyzedRelationPtr ids =
      unpivot.ids ? analyze_select({*unpivot.ids}, input, context)
                  : make_analyzed({input->plan, find_unreferenced_columns(*input, {value_columns}, context)});
  AnalyzedRelation result{.plan = make_plan(expand, {apply_pending_nodes(ids->plan, resolver.take_pending_nodes())}),
                          .visible = ids->visible,
                          .sources = {input}};
  for (NamePtr& named : make_named_columns(expand.columns)) result.visible.push_back(std::move(named));
  if (!unpivot.keep_nulls) result.plan = make_filter_plan(result.plan, {make_disjunction(std::move(has_value))});
  return make_analyzed(std::move(result));
}

}  // namespace tenon
