#include "analyzer/view_schema.hpp"

#include <algorithm>

#include "casts/coercion.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/cast_expressions.hpp"

namespace tenon {
namespace {

/// Columns of one name are matched in order, so their number must not have changed.
const NamedColumn& find_view_column(const AnalyzedRelation& query, const TableRecord& view, std::size_t index,
                                    const Settings& settings) {
  const std::vector<std::string>& names = view.view->query_column_names;
  const auto is_same_name = [&](const std::string& name) { return settings.is_same_name(name, names[index]); };
  NameList matches = query.visible;
  std::erase_if(matches, [&](const NamePtr& column) { return !is_same_name(column->name); });
  const auto expected_count = std::ranges::count_if(names, is_same_name);
  if (std::ssize(matches) != expected_count) {
    throw_error("INCOMPATIBLE_VIEW_SCHEMA_CHANGE",
                "The query of the view {} had {} columns named {}, and now has {}. Create the view again.",
                format_table_name(view.identifier), expected_count, quote_identifier(names[index]), matches.size());
  }
  return *matches[static_cast<std::size_t>(std::ranges::count_if(std::span(names).first(index), is_same_name))];
}

ExprPtr convert_view_column(const NamedColumn& source, const DataType& type, ViewSchemaMode mode, Settings settings) {
  const DataType& source_type = source.column->type;
  if (mode == ViewSchemaMode::TypeEvolution || make_nullable(source_type) == make_nullable(type)) return source.column;
  if (mode == ViewSchemaMode::Binding && !can_up_cast(source_type, type)) {
    throw_error("CANNOT_UP_CAST_DATATYPE", "The view's column {} is \"{}\", which cannot hold its query's \"{}\".",
                quote_identifier(source.name), type.sql(), source_type.sql());
  }
  settings.set("spark.sql.ansi.enabled", "true");
  return make_explicit_cast(source.column, make_nullable(type), settings);
}

}  // namespace

AnalyzedRelationPtr apply_view_schema(const AnalyzedRelationPtr& query, const TableRecord& view,
                                      const QueryScope& context) {
  const ViewSchemaMode mode = view.view->schema_mode;
  if (mode == ViewSchemaMode::Evolution) return query;
  std::vector<plan::Assignment> casts;
  NameList columns;
  for (const StructField& field : view.definition.schema.fields) {
    const NamedColumn& source = find_view_column(*query, view, columns.size(), context.settings);
    ExprPtr column = convert_view_column(source, field.dataType, mode, context.settings);
    if (!column->is_column()) {
      casts.push_back({make_column(field.name, column->type, column->nullable), column});
      column = casts.back().column;
    }
    columns.push_back(make_named_column(field.name, column, "", field.metadata));
  }
  return make_analyzed({.plan = make_project_plan(query->plan, std::move(casts)), .visible = std::move(columns)});
}

}  // namespace tenon
