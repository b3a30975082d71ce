#include "analyzer/resolver.hpp"
#include "casts/coercion.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/functions.hpp"

// The DataFrame methods that change some columns and keep the others.
namespace tenon {

AnalyzedRelationPtr analyze_with_columns(const ast::WithColumns& with, const AnalyzedRelationPtr& input,
                                         const QueryScope& context) {
  // Unlike select, withColumn does not propagate the metadata of a column that it copies.
  ast::Exprs items;
  for (const ast::ExprPtr& item : with.items) {
    const auto* alias = item->as<ast::Alias>();
    items.push_back(alias && !alias->metadata ? ast::make_expr(ast::Alias{alias->names, ""}, item->args) : item);
  }
  const AnalyzedRelationPtr computed = analyze_select({std::move(items)}, input, context);
  if (!computed->exposes_source)
    throw_error("MISSING_GROUP_BY", "withColumn cannot take an aggregate function. Use groupBy, or a window.");
  check_unique_names(get_names(computed->visible), context.settings);
  AnalyzedRelation result{computed->plan, input->visible, input->hidden, {input}, true};
  for (const NamePtr& added : computed->visible) {
    bool replaced = false;
    for (NamePtr& named : result.visible) {
      if (!context.settings.is_same_name(named->name, added->name)) continue;
      named = std::exchange(replaced, true) ? make_named_column(added->name, added->column) : added;
    }
    if (!replaced && with.requires_existing) throw_unresolved_column({added->name}, input->visible);
    if (!replaced) result.visible.push_back(added);
  }
  return make_analyzed(std::move(result));
}

AnalyzedRelationPtr analyze_rename(const ast::Rename& rename, const AnalyzedRelationPtr& input,
                                   const QueryScope& context) {
  AnalyzedRelation result = *derive_relation(input, input->plan);
  for (const auto& [from, to] : rename.renames) {
    for (NamePtr& named : result.visible) {
      if (context.settings.is_same_name(named->name, from))
        named = make_named_column(to, named->column, "", named->metadata);
    }
  }
  return make_analyzed(std::move(result));
}

AnalyzedRelationPtr analyze_drop(const ast::Drop& drop, const AnalyzedRelationPtr& input, const QueryScope& context) {
  AnalyzedRelation result = *derive_relation(input, input->plan);
  for (const std::string& name : drop.names) {
    std::erase_if(result.visible,
                  [&](const NamePtr& named) { return context.settings.is_same_name(named->name, name); });
  }
  const Resolver resolver(context, *input, {"drop"});
  for (const ast::ExprPtr& column : drop.columns) {
    const auto* name = column->as<ast::Name>();
    const NameMatch match = name ? resolver.find_column(*name) : NameMatch{};
    if (!match.column || match.matched_part_count < name->parts.size()) continue;
    std::erase_if(result.visible, [&](const NamePtr& named) { return named->identity == match.column->identity; });
  }
  return make_analyzed(std::move(result));
}

AnalyzedRelationPtr analyze_deduplicate(const ast::Deduplicate& deduplicate, const AnalyzedRelationPtr& input,
                                        const QueryScope& context) {
  Exprs keys = deduplicate.names.empty() ? get_columns(input->visible) : Exprs{};
  for (const std::string& name : deduplicate.names) {
    const std::size_t previous_key_count = keys.size();
    for (const NamePtr& named : input->visible) {
      if (context.settings.is_same_name(named->name, name)) keys.push_back(named->column);
    }
    if (keys.size() == previous_key_count) {
      throw_error("UNRESOLVED_COLUMN_AMONG_FIELD_NAMES",
                  "There is no column {}. Did you mean one of the following? {}.", quote_identifier(name),
                  format_suggestions(name, get_names(input->visible)));
    }
  }
  AnalyzedRelation result{.plan = nullptr, .visible = input->visible, .sources = {input}};
  std::vector<plan::Aggregation> other_columns;
  const ColumnSet key_ids = get_column_ids(keys);
  for (NamePtr& named : result.visible) {
    if (key_ids.contains(named->column->id)) continue;
    other_columns.push_back({make_column(named->name, named->column->type, named->column->nullable),
                             bind_aggregate("first", {named->column}, context.settings)});
    named = replace_column(named, other_columns.back().column);
  }
  result.plan = make_distinct_plan(input->plan, keys, context.settings, std::move(other_columns));
  return make_analyzed(std::move(result));
}

AnalyzedRelationPtr analyze_map_batches(const ast::MapBatches& map, const AnalyzedRelationPtr& input,
                                        const QueryScope& context) {
  if (map.input.fields.size() != input->visible.size()) {
    throw_error("UNSUPPORTED_DESERIALIZER.FIELD_NUMBER_MISMATCH",
                "The DataFrame has {} columns, and the C++ type has {}.", input->visible.size(),
                map.input.fields.size());
  }
  plan::MapBatches node{{}, {}, map.function, map.min_batch_row_count, map.serialized_function, map.partition_function};
  for (std::size_t i = 0; i < input->visible.size(); ++i) {
    const NamedColumn& named = *input->visible[i];
    const DataType& target_type = map.input.fields[i].dataType;
    const bool any_decimal = target_type == TypeId::Decimal && named.column->type == TypeId::Decimal;
    if (!any_decimal && !can_up_cast(named.column->type, target_type)) {
      throw_error("CANNOT_UP_CAST_DATATYPE", "The column {} is \"{}\", which does not fit \"{}\". Cast it first.",
                  quote_identifier(named.name), named.column->type.sql(), target_type.sql());
    }
    node.args.push_back(any_decimal ? named.column : make_implicit_cast(named.column, target_type, context.settings));
  }
  for (const StructField& field : map.output.fields)
    node.columns.push_back(make_column(field.name, field.dataType, field.nullable));
  NameList names = make_named_columns(node.columns);
  return make_analyzed({make_plan(std::move(node), {input->plan}), std::move(names)});
}

}  // namespace tenon
