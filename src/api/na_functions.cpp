#include <algorithm>
#include "api/dataframe_state.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "tenon/functions.hpp"
#include "tenon/na.hpp"
#include "vector/values.hpp"

namespace tenon {
namespace {

bool is_compatible_type(const DataType& left, const DataType& right) {
  return left == right || (is_numeric(left) && is_numeric(right));
}

Column is_not_null_or_nan(const Column& column, const DataType& type) {
  return is_floating(type) ? column.isNotNull() && !call_function("isnan", {column}) : column.isNotNull();
}

Column fill_nulls(const Column& column, const DataType& type, const Value& value) {
  return coalesce(is_floating(type) ? call_function("nanvl", {column, lit(nullptr)}) : column, lit(value).cast(type));
}

/// Applies `transform_column` to the columns in `names`, or to all if it is empty. Columns are matched by position, so
/// duplicate names are allowed.
DataFrame transform_columns(const DataFrame& dataframe, const Names& names,
                            absl::FunctionRef<std::optional<Column>(const Column&, const DataType&)> transform_column) {
  const bool selects_all = names.names.empty() || names.names[0] == "*";
  const ColumnSet selected_ids =
      selects_all ? ColumnSet{} : get_column_ids(dataframe.select(names.names).state()->analyzed->to_query().columns);
  const Settings settings = dataframe.state()->session->get_settings();
  std::vector<Column> columns = get_columns_by_position(dataframe);
  const NameList& visible = dataframe.state()->analyzed->visible;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto is_named = [&](const std::string& name) {
      return settings.is_same_name(name, visible[i]->name) || name.find_first_of(".`") != std::string::npos;
    };
    if (!selects_all && !(selected_ids.contains(visible[i]->column->id) && std::ranges::any_of(names.names, is_named)))
      continue;
    if (const auto transformed = transform_column(columns[i], visible[i]->column->type))
      columns[i] = transformed->alias(visible[i]->name);
  }
  return dataframe.select(columns);
}

}  // namespace

DataFrame DataFrameNaFunctions::drop(std::string_view how, const Names& names) const {
  if (equals_ignoring_case(how, "all")) return drop(1, names);
  if (!equals_ignoring_case(how, "any"))
    throw_error("INVALID_PARAMETER_VALUE.STRING", "The parameter `how` must be 'any' or 'all', but is '{}'.",
                truncate_for_message(how));
  return drop(static_cast<int>(names.names.empty() ? dataframe_.columns().size() : names.names.size()), names);
}

DataFrame DataFrameNaFunctions::drop(int minNonNulls, const Names& names) const {
  const std::vector<Column> columns =
      names.names.empty() ? get_columns_by_position(dataframe_) : Columns(names.names).columns;
  const StructType schema = dataframe_.select(columns).schema();
  Column non_null_count = lit(0);
  for (std::size_t i = 0; i < columns.size(); ++i)
    non_null_count = non_null_count + is_not_null_or_nan(columns[i], schema.fields[i].dataType).cast(IntegerType);
  return dataframe_.filter(non_null_count >= minNonNulls);
}

DataFrame DataFrameNaFunctions::fill(const Value& value, const Names& names) const {
  return transform_columns(dataframe_, names, [&](const Column& column, const DataType& type) {
    return is_compatible_type(type, infer_value_type(value)) ? std::optional(fill_nulls(column, type, value))
                                                             : std::nullopt;
  });
}

DataFrame DataFrameNaFunctions::fill(const std::map<std::string, Value>& values) const {
  DataFrame result = dataframe_;
  for (const auto& [name, value] : values) {
    result = transform_columns(
        result, name, [&](const Column& column, const DataType& type) { return fill_nulls(column, type, value); });
  }
  return result;
}

DataFrame DataFrameNaFunctions::replace(const Names& names, const Map& replacements) const {
  return transform_columns(dataframe_, names, [&](const Column& column, const DataType& type) -> std::optional<Column> {
    std::vector<Column> branches;
    for (const auto& [from, to] : replacements) {
      if (is_compatible_type(type, infer_value_type(from)))
        branches.insert(branches.end(), {column == lit(from), lit(to).cast(type)});
    }
    branches.push_back(column);
    return branches.size() == 1 ? std::nullopt : std::optional(call_function("when", branches));
  });
}

}  // namespace tenon
