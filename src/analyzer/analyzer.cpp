#include "analyzer/analyzer.hpp"

#include <absl/functional/overload.h>

#include <algorithm>
#include "analyzer/catalog_references.hpp"
#include "analyzer/extended_aggregation.hpp"
#include "analyzer/joins.hpp"
#include "analyzer/resolver.hpp"
#include "analyzer/source_text.hpp"
#include "analyzer/time_windows.hpp"
#include "analyzer/user_table_functions.hpp"
#include "common/errors.hpp"
#include "functions/evaluate.hpp"
#include "functions/functions.hpp"

namespace tenon {
namespace {

AnalyzedRelationPtr analyze_filter(const ast::Filter& filter, const AnalyzedRelationPtr& input,
                                   const QueryScope& context) {
  if (const auto windowed = extract_time_windows(filter, input, context))
    return analyze_filter(windowed->clause, windowed->input, context);
  const auto [source, subexpressions] = extend_aggregation(input, {filter.condition}, context);
  Resolver resolver(context, *source,
                    {.clause = "WHERE", .resolves_missing_columns = true, .resolved_subexpressions = &subexpressions});
  const ExprPtr condition = resolver.resolve_condition(filter.condition);
  return derive_relation(source, make_filter_plan(apply_pending_nodes(source->plan, resolver.take_pending_nodes()),
                                                  split_conjuncts(condition)));
}

AnalyzedRelationPtr analyze_sort(const ast::Sort& sort, const AnalyzedRelationPtr& input, const QueryScope& context) {
  if (const auto windowed = extract_time_windows(sort, input, context))
    return analyze_sort(windowed->clause, windowed->input, context);
  const auto [source, subexpressions] = extend_aggregation(input, sort.keys, context);
  Resolver resolver(context, *source,
                    {.clause = "ORDER BY",
                     .allows_windows = true,
                     .resolves_missing_columns = true,
                     .resolved_subexpressions = &subexpressions});
  std::vector<SortKey> keys = resolver.resolve_order(sort.keys, source->visible);
  return derive_relation(source, make_plan(plan::Sort{std::move(keys), sort.is_global},
                                           {apply_pending_nodes(source->plan, resolver.take_pending_nodes())}));
}

/// `relation` is a Select. If it groups a DataFrame, the result keeps it for extend_aggregation.
AnalyzedRelationPtr analyze_select_relation(const ast::RelationPtr& relation, const QueryScope& context) {
  const ast::Select& select = *relation->as<ast::Select>();
  AnalyzedRelationPtr analyzed = analyze_select(select, analyze_relation(relation->inputs[0], context), context);
  if (!select.group_by || !relation->inputs[0]->as<ast::Resolved>()) return analyzed;
  AnalyzedRelation result = *analyzed;
  result.aggregation = relation;
  return make_analyzed(std::move(result));
}

std::size_t evaluate_row_count(const ast::ExprPtr& count, std::string_view clause, const AnalyzedRelation& input,
                               const QueryScope& context) {
  const ExprPtr value = Resolver(context, input, {clause}).resolve(count).value;
  const Vector constant =
      is_constant(value) && is_integral(value->type) ? evaluate_constant(value) : Vector::make_null(LongType, 1);
  if (constant.is_null(0) || constant.get_integer(0) < 0) {
    throw_error("INVALID_LIMIT_LIKE_EXPRESSION", "{} takes a constant integer that is not negative, not {}.", clause,
                to_string(value));
  }
  return static_cast<std::size_t>(constant.get_integer(0));
}

AnalyzedRelationPtr analyze_limit(const ast::Limit& limit, const AnalyzedRelationPtr& input,
                                  const QueryScope& context) {
  plan::Limit node;
  if (limit.count) node.count = evaluate_row_count(limit.count, "LIMIT", *input, context);
  if (limit.offset) node.offset = evaluate_row_count(limit.offset, "OFFSET", *input, context);
  return derive_relation(input, make_plan(node, {input->plan}));
}

/// `source` is the tree of `input`. It selects the error for a wrong number of column names.
AnalyzedRelationPtr analyze_alias(const ast::SubqueryAlias& alias, const ast::Relation& source,
                                  const AnalyzedRelationPtr& input) {
  if (alias.columns && alias.columns->size() != input->visible.size() && source.as<ast::TableFunction>()) {
    throw_error("NUM_TABLE_VALUE_ALIASES_MISMATCH",
                "The alias has {} column names, but the function returns {} columns.", alias.columns->size(),
                input->visible.size());
  }
  return apply_subquery_alias(input, alias);
}

bool reads_dataframe(const ast::Relation& relation) {
  return relation.as<ast::Resolved>() || (!relation.inputs.empty() && reads_dataframe(*relation.inputs[0]));
}

}  // namespace

AnalyzedRelationPtr analyze_relation(const ast::RelationPtr& relation, const QueryScope& context) {
  check_stack_depth();
  const auto analyze_input = [&] { return analyze_relation(relation->inputs[0], context); };
  return std::visit(
      absl::Overload{
          [&](const ast::TableName& node) { return analyze_table_reference({node.parts}, context); },
          [&](const ast::Source& node) { return make_table_relation(node.table, context.settings); },
          // The query around a subquery may use the same DataFrame.
          [&](const ast::Resolved& node) {
            return context.outer ? copy_relation(node.analyzed, context) : node.analyzed;
          },
          [&](const ast::Values& node) { return analyze_values(node, context); },
          [&](const ast::TableFunction& node) {
            if (const auto table = ast::match_table_reference(*relation))
              return analyze_table_reference(*table, context);
            const AnalyzedRelationPtr user_defined = analyze_user_table_function(node, context);
            return user_defined ? user_defined : analyze_table_function(node, context);
          },
          [&](const ast::SubqueryAlias& node) { return analyze_alias(node, *relation->inputs[0], analyze_input()); },
          [&](const ast::Select&) { return analyze_select_relation(relation, context); },
          [&](const ast::Filter& node) { return analyze_filter(node, analyze_input(), context); },
          [&](const ast::Sort& node) { return analyze_sort(node, analyze_input(), context); },
          [&](const ast::Limit& node) { return analyze_limit(node, analyze_input(), context); },
          [&](const ast::Join& node) { return analyze_join(node, relation->inputs, context); },
          [&](const ast::Zip&) { return analyze_zip(relation->inputs, context); },
          [&](const ast::SetOperation& node) { return analyze_set_operation(node, relation->inputs, context); },
          [&](const ast::With& node) { return analyze_with(node, relation->inputs[0], context); },
          [&](const ast::WithColumns& node) { return analyze_with_columns(node, analyze_input(), context); },
          [&](const ast::Rename& node) { return analyze_rename(node, analyze_input(), context); },
          [&](const ast::Drop& node) { return analyze_drop(node, analyze_input(), context); },
          [&](const ast::Deduplicate& node) { return analyze_deduplicate(node, analyze_input(), context); },
          [&](const ast::LateralView& node) { return analyze_lateral_view(node, analyze_input(), context); },
          [&](const ast::Pivot& node) { return analyze_pivot(node, analyze_input(), context); },
          [&](const ast::Unpivot& node) { return analyze_unpivot(node, analyze_input(), context); },
          [&](const ast::Repartition& node) { return analyze_repartition(node, analyze_input(), context); },
          [&](const ast::Expect& node) { return analyze_expect(node, analyze_input()); },
          [&](const ast::MapBatches& node) { return analyze_map_batches(node, analyze_input(), context); },
      },
      relation->node);
}

AnalyzedRelationPtr analyze_operand(const ast::RelationPtr& relation, const QueryScope& context) {
  const AnalyzedRelationPtr analyzed = analyze_relation(relation, context);
  return reads_dataframe(*relation) ? copy_relation(analyzed, context) : analyzed;
}

AnalyzedRelationPtr analyze(const ast::RelationPtr& relation, const AnalysisContext& analysis_context,
                            const Settings& settings) {
  return align_text_keys(analyze_relation(relation, {analysis_context, settings}), analysis_context, settings);
}

std::vector<std::string> list_built_in_function_names() {
  std::vector<std::string> names = list_function_names();
  for (const auto& additional_names : {list_generator_names(), list_window_function_names(),
                                       std::vector<std::string>{"grouping", "grouping_id", "sql_keywords", "struct"}})
    names.insert(names.end(), additional_names.begin(), additional_names.end());
  return names;
}

bool is_built_in_function(const std::string& name) {
  static const std::vector<std::string> kNames = list_built_in_function_names();
  return name == "range" || std::ranges::contains(kNames, name);
}

}  // namespace tenon
