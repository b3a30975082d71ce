#include <algorithm>
#include "analyzer/analyzer.hpp"
#include "analyzer/common_tables.hpp"
#include "analyzer/metadata_columns.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon {
namespace {

bool references_table(const ast::Relation& relation, const std::string& name, const Settings& settings) {
  check_stack_depth();
  const auto* table = relation.as<ast::TableName>();
  if (const auto* with = relation.as<ast::With>()) {
    for (const ast::CommonTableExpression& inner : with->tables) {
      const bool shadows = settings.is_same_name(inner.name, name);
      if (!(shadows && with->recursive) && references_table(*inner.query, name, settings)) return true;
      if (shadows) return false;
    }
  }
  return (table && settings.is_same_name(join_strings(table->parts, "."), name)) ||
         std::ranges::any_of(relation.inputs,
                             [&](const ast::RelationPtr& input) { return references_table(*input, name, settings); });
}

/// Returns the number of scans of tables that `tables` already has, and adds the others to it.
std::size_t count_repeated_scans(const Plan& plan, absl::flat_hash_set<const TableProvider*>& tables) {
  check_stack_depth();
  if (const auto* scan = plan.as<plan::Scan>())
    return scan->table != get_one_row_table() && !tables.insert(scan->table.get()).second ? 1 : 0;
  std::size_t count = 0;
  for (const PlanPtr& input : plan.inputs) count += count_repeated_scans(*input, tables);
  return count;
}

AnalyzedRelationPtr analyze_recursion(const ast::CommonTableExpression& table, QueryScope context) {
  if (const auto* with = table.query->as<ast::With>()) {
    ast::CommonTableExpression recursion = table;
    recursion.query = table.query->inputs[0];
    return analyze_recursion(recursion, add_common_tables(*with, context));
  }
  const auto* set_operation = table.query->as<ast::SetOperation>();
  std::vector<ast::RelationPtr> anchors = table.query->inputs;
  const ast::RelationPtr recursive_term = set_operation ? anchors.back() : nullptr;
  if (set_operation) anchors.pop_back();
  if (!set_operation || set_operation->kind != ast::SetOperation::Kind::Union ||
      std::ranges::any_of(anchors, [&](const ast::RelationPtr& input) {
        return references_table(*input, table.name, context.settings);
      })) {
    throw_error("INVALID_RECURSIVE_CTE", "{} must be a query that does not use it, then UNION ALL, then one that does.",
                quote_identifier(table.name));
  }
  if (!set_operation->all)
    throw_error("UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE", "{} must use UNION ALL, not UNION.",
                quote_identifier(table.name));

  context.outer = nullptr;
  const Query anchor = apply_subquery_alias(analyze_relation(ast::make_relation(*set_operation, anchors), context),
                                            {table.name, table.columns})
                           ->to_query();
  const TableProviderPtr placeholder = make_memory_table(make_nullable(anchor.schema), {});
  context.ctes.emplace_back(table.name, make_table_relation(placeholder, context.settings));
  context.is_recursive_step = true;
  // A union with an empty table gives the step the anchor's types or wider ones.
  const Query step =
      analyze_relation(
          ast::make_relation(*set_operation,
                             {ast::make_relation(ast::Source{make_memory_table(anchor.schema, {})}), recursive_term}),
          context)
          ->to_query();
  if (make_nullable(step.schema) != placeholder->schema()) {
    throw_error("CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE",
                "{} has the anchor schema {} and the recursive schema {}. Cast its first query's columns.",
                quote_identifier(table.name), anchor.schema.simpleString(), step.schema.simpleString());
  }
  if (!get_outer_references(anchor.plan).empty() || !get_outer_references(step.plan).empty()) {
    throw_error("INVALID_RECURSIVE_CTE", "The recursive table {} cannot reference the parameters of a function.",
                quote_identifier(table.name));
  }
  const int max_recursion_depth = table.max_recursion_depth.value_or(
      static_cast<int>(context.settings.get_int("spark.sql.cteRecursionLevelLimit")));
  return make_table_relation(
      context.analysis_context.make_recursive_table({anchor, step, placeholder, max_recursion_depth}),
      context.settings);
}

/// Returns whether spark.sql.legacy.ctePrecedencePolicy makes an outer table take precedence over an inner `name`.
bool is_hidden_by_outer_table(const std::string& name, const QueryScope& context) {
  const auto has_name = [&](const auto& outer) { return context.settings.is_same_name(outer.first, name); };
  if (std::ranges::none_of(std::span(context.ctes).first(context.outer_cte_count), has_name)) return false;
  const std::string policy = context.settings.get_string("spark.sql.legacy.ctePrecedencePolicy");
  if (policy == "EXCEPTION") {
    throw_error("AMBIGUOUS_ALIAS_IN_NESTED_CTE",
                "A nested WITH defines {} again. Set spark.sql.legacy.ctePrecedencePolicy to CORRECTED to use it.",
                quote_identifier(name));
  }
  return policy == "LEGACY";
}

}  // namespace

QueryScope add_common_tables(const ast::With& with, const QueryScope& context) {
  check_stack_depth();
  QueryScope inner = context;
  absl::flat_hash_set<std::string> names;
  for (const ast::CommonTableExpression& table : with.tables) {
    if (!names.insert(context.settings.normalize_name(table.name)).second)
      throw_error("DUPLICATED_CTE_NAMES", "WITH defines {} twice.", quote_identifier(table.name));
    if (is_hidden_by_outer_table(table.name, context)) continue;
    inner.outer_cte_count = inner.ctes.size();
    AnalyzedRelationPtr analyzed =
        with.recursive && references_table(*table.query, table.name, context.settings)
            ? analyze_recursion(table, inner)
            : apply_subquery_alias(analyze_relation(table.query, inner), {table.name, table.columns});
    // Each use must see the same rows.
    if (!context.is_recursive_step && !is_repeatable(analyzed->plan) && get_outer_references(analyzed->plan).empty())
      analyzed = make_cached_relation(analyzed, context.analysis_context, context.settings);
    inner.ctes.emplace_back(table.name, std::move(analyzed));
  }
  inner.outer_cte_count = context.outer_cte_count;
  return inner;
}

AnalyzedRelationPtr make_cached_relation(const AnalyzedRelationPtr& relation, const AnalysisContext& analysis_context,
                                         const Settings& settings) {
  Query query{relation->plan, {}, {}};
  ColumnSet seen;
  for (const NamePtr& named : relation->visible) {
    if (!seen.insert(named->column->id).second) continue;
    query.columns.push_back(named->column);
    query.schema.add(named->name, named->column->type, named->column->nullable);
  }
  return make_analyzed({make_plan(plan::Scan{analysis_context.make_cached_table(query, settings), query.columns}),
                        relation->visible,
                        {},
                        {relation}});
}

AnalyzedRelationPtr copy_relation(const AnalyzedRelationPtr& relation, const QueryScope& context) {
  constexpr std::size_t kMaxRepeatedScanCount = 24;
  absl::flat_hash_set<const TableProvider*> tables;
  const bool needs_cache = !context.is_recursive_step &&
                           count_repeated_scans(*relation->plan, tables) > kMaxRepeatedScanCount &&
                           get_outer_references(relation->plan).empty();
  if (!needs_cache) return copy_with_new_ids(relation);
  AnalyzedRelation all_columns = *relation;
  // Each self-join by name also doubles the hidden keys, which are by then ambiguous.
  NameList hidden = remove_metadata_names(relation->hidden);
  if (hidden.size() > kMaxRepeatedScanCount) hidden.clear();
  all_columns.visible.append_range(hidden);
  AnalyzedRelation cached{
      .plan =
          make_cached_relation(make_analyzed(std::move(all_columns)), context.analysis_context, context.settings)->plan,
      .visible = relation->visible,
      .hidden = hidden,
      .sources = {relation},
      .is_copy = true};
  return copy_with_new_ids(make_analyzed(std::move(cached)));
}

AnalyzedRelationPtr analyze_with(const ast::With& with, const ast::RelationPtr& body, const QueryScope& context) {
  return analyze_relation(body, add_common_tables(with, context));
}

}  // namespace tenon
