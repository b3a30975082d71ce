#include "api/dataframe_state.hpp"
#include "common/errors.hpp"
#include "plan/grouping_sets.hpp"
#include "tenon/functions.hpp"

namespace tenon {

Columns collect_pivot_values(const DataFrame& dataframe, const Column& column) {
  const std::int64_t max_value_count = dataframe.state()->session->get_settings().get_int("spark.sql.pivotMaxValues");
  const DataFrame distinct = dataframe.select(column).distinct().limit(max_value_count + 1).sort(1);
  Columns values;
  for (const Row& row : distinct.collect())
    values.columns.push_back(lit(row[0]).cast(distinct.schema().fields[0].dataType));
  if (std::ssize(values.columns) > max_value_count)
    throw_error("UNSUPPORTED_FEATURE.PIVOT_VALUES",
                "The pivot column has more than {} values. List the values, or raise spark.sql.pivotMaxValues.",
                max_value_count);
  return values;
}

DataFrame aggregate_by(const DataFrame& input, const Columns& keys, const Columns& aggregates) {
  return apply_relation(
      input,
      ast::Select{.items = to_ast_exprs(aggregates), .group_by = ast::GroupBy{to_ast_exprs(keys)}, .keys_first = true});
}

GroupedData GroupedData::pivot(const ColumnOrName& column, const std::vector<Value>& values) const {
  if (pivot_ || subtotals_ != Subtotals::None)
    throw_error("UNSUPPORTED_FEATURE.PIVOT_AFTER_GROUP_BY", "pivot can only follow groupBy.");
  GroupedData pivoted = *this;
  pivoted.pivot_ = column.column;
  for (const Value& value : values) pivoted.pivot_values_.columns.push_back(lit(value));
  if (values.empty()) pivoted.pivot_values_ = collect_pivot_values(input_, column.column);
  return pivoted;
}

DataFrame GroupedData::agg(const Columns& aggregates) const {
  ast::GroupBy group{to_ast_exprs(keys_)};
  if (pivot_)
    return apply_relation(
        input_, ast::Pivot{group.keys, {pivot_->tree()}, to_ast_exprs(pivot_values_), to_ast_exprs(aggregates)});
  if (subtotals_ != Subtotals::None)
    group.sets = expand_rollup_or_cube(group.keys.size(), subtotals_ == Subtotals::Cube);
  DataFrame result = apply_relation(
      input_, ast::Select{.items = to_ast_exprs(aggregates), .group_by = std::move(group), .keys_first = true});
  if (input_.state()->session->get_settings().get_bool("spark.sql.retainGroupColumns")) return result;
  std::vector<Column> columns = get_columns_by_position(result);
  columns.erase(columns.begin(), columns.begin() + std::ssize(input_.select(keys_).columns()));
  return result.select(columns);
}

DataFrame GroupedData::count() const { return agg(functions::count(1).alias("count")); }

DataFrame GroupedData::aggregateEach(std::string_view function, const Names& names) const {
  Columns values(names.names);
  for (const StructField& field : input_.schema().fields) {
    if (names.names.empty() && is_numeric(field.dataType))
      values.columns.emplace_back(ast::make_column_name(field.name));
  }
  for (Column& value : values.columns) value = Column(ast::make_call(std::string(function), {value.tree()}));
  return agg(values);
}

}  // namespace tenon
