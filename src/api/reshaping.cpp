#include <fmt/format.h>
#include <algorithm>
#include "api/dataframe_state.hpp"
#include "casts/coercion.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "tenon/functions.hpp"
#include "types/char_settings.hpp"
#include "types/user_defined_types.hpp"

namespace tenon {
namespace {

Column conform_value(const Column& value, const DataType& from, const StructField& to, const Settings& settings);

/// `get_field_value(i)` returns the value of the field at index `i` of `from`.
std::vector<Column> conform_fields(const std::vector<StructField>& from, const std::vector<StructField>& to,
                                   absl::FunctionRef<Column(std::size_t)> get_field_value, const Settings& settings) {
  std::vector<Column> values;
  for (const StructField& field : to) {
    const auto has_same_name = [&](const StructField& other) { return settings.is_same_name(field.name, other.name); };
    const auto found = std::ranges::find_if(from, has_same_name);
    if (std::ranges::count_if(from, has_same_name) > 1)
      throw_error("AMBIGUOUS_COLUMN_OR_FIELD", "The column or field {} is ambiguous.", quote_identifier(field.name));
    if (found == from.end() && !field.nullable)
      throw_error("UNRESOLVED_COLUMN.WITH_SUGGESTION",
                  "The column or field {} cannot be resolved. Did you mean one of the following? {}.",
                  quote_identifier(field.name), format_suggestions(field.name, StructType(from).fieldNames()));
    if (found != from.end() && found->nullable && !field.nullable)
      throw_error("NULLABLE_COLUMN_OR_FIELD", "{} is nullable, but the target schema requires it to be non-nullable.",
                  quote_identifier(field.name));
    const Column value = found == from.end()
                             ? lit(nullptr).cast(field.dataType)
                             : conform_value(get_field_value(static_cast<std::size_t>(found - from.begin())),
                                             found->dataType, field, settings);
    values.emplace_back(
        ast::make_expr(ast::Alias{{field.name}, field.metadata.empty() ? std::nullopt : std::optional(field.metadata)},
                       {value.tree()}));
  }
  return values;
}

Column conform_value(const Column& value, const DataType& from, const StructField& to, const Settings& settings) {
  const DataType& type = to.dataType;
  if (from == type) return value;
  if (is_user_defined(from) || is_user_defined(type)) return value.cast(type);
  if (from == TypeId::Struct && type == TypeId::Struct)
    return when(value.isNotNull(),
                struct_(conform_fields(
                    from.fields(), type.fields(), [&](std::size_t i) { return value.getField(from.fields()[i].name); },
                    settings)));
  if (is_nested(from) && from.id() == type.id()) {
    const bool is_map = type == TypeId::Map;
    const Column element = conform_value(col("element"), from.fields().back().dataType, type.fields().back(), settings);
    const Column lambda(
        ast::make_expr(ast::Lambda{is_map ? ast::Names{"key", "element"} : ast::Names{"element"}}, {element.tree()}));
    return call_function(is_map ? "transform_values" : "transform", {value, lambda}).cast(make_nullable(type));
  }
  if (!can_up_cast(from, type) && !(is_numeric(from) && is_numeric(type)) && !(is_datetime(from) && is_datetime(type)))
    throw_error("INVALID_COLUMN_OR_FIELD_DATA_TYPE", "{} is \"{}\", which cannot be stored as \"{}\".",
                quote_identifier(to.name), from.sql(), type.sql());
  return value.cast(type);
}

void check_transpose_index(const DataFrame& input, const Column& index) {
  std::string reason;
  if (!index.tree()->as<ast::Name>()) {
    reason = "Index column must be an atomic attribute";
  } else if (const DataType type = input.select(index).schema().fields[0].dataType; is_nested(type)) {
    reason = "Index column must be of atomic type, but found: " + type.sql();
  }
  if (!reason.empty())
    throw_parameterized_error("TRANSPOSE_INVALID_INDEX_COLUMN", "`transpose` cannot use its index column. {reason}.",
                              {{"reason", reason}});
}

}  // namespace

DataFrame DataFrame::to(const StructType& target_schema) const {
  const DataType target_type =
      resolve_string_constraints(DataType::structOf(target_schema.fields), state_->session->get_settings());
  const std::vector<Column> input_columns = get_columns_by_position(*this);
  return select(conform_fields(
      schema().fields, target_type.fields(), [&](std::size_t i) { return input_columns[i]; },
      state_->session->get_settings()));
}

DataFrame DataFrame::transpose(const std::optional<Column>& indexColumn) const {
  const std::int64_t max_row_count = state_->session->get_settings().get_int("spark.sql.transposeMaxValues");
  if (columns().empty()) return *this;
  const Column index = indexColumn.value_or(get_columns_by_position(*this)[0]);
  check_transpose_index(*this, index);
  const StructType value_schema = drop(index).schema();
  DataType common_type = value_schema.fields.empty() ? StringType : NullType;
  for (const StructField& field : value_schema.fields) {
    const auto wider_type =
        find_wider_type_without_string_promotion(common_type, field.dataType, state_->session->get_settings());
    if (!wider_type)
      throw_parameterized_error("TRANSPOSE_NO_LEAST_COMMON_TYPE",
                                "The columns to transpose have no common type: {dt1} and {dt2}.",
                                {{"dt1", '"' + common_type.sql() + '"'}, {"dt2", '"' + field.dataType.sql() + '"'}});
    common_type = *wider_type;
  }
  std::vector<Column> output_columns{index.cast(StringType)};
  for (const Column& column : get_columns_by_position(drop(index)))
    output_columns.push_back(Column(ast::make_column_name(column.tree()->as<ast::Name>()->parts[0])).cast(common_type));
  const std::vector<Row> rows = filter(index.isNotNull()).sort(index).select(output_columns).take(max_row_count + 1);
  if (std::ssize(rows) > max_row_count)
    throw_parameterized_error(
        "TRANSPOSE_EXCEED_ROW_LIMIT", "At most {maxValues} rows can be transposed. To allow more, set {config}.",
        {{"maxValues", std::to_string(max_row_count)}, {"config", "spark.sql.transposeMaxValues"}});

  StructType result_schema = StructType().add("key", StringType, false);
  for (const Row& row : rows) result_schema.add(row.getAs<std::string>(0), common_type);
  std::vector<Row> transposed;
  for (const StructField& field : value_schema.fields) {
    std::vector<Value> values{field.name};
    for (const Row& row : rows) values.push_back(row[transposed.size() + 1]);
    transposed.emplace_back(std::move(values));
  }
  return make_local_dataframe(state_->session, transposed, result_schema);
}

DataFrame cogroup_by_key(const std::vector<std::pair<DataFrame, Columns>>& inputs) {
  std::optional<DataFrame> unioned;
  std::vector<Column> row_lists;
  for (const auto& [input, keys] : inputs) {
    std::vector<Column> key_fields;
    for (const Column& key : keys.columns) key_fields.push_back(key.alias(fmt::format("_{}", key_fields.size())));
    const std::string name = fmt::format("rows{}", row_lists.size());
    const DataFrame tagged = input.select(struct_(key_fields).alias("key"), struct_("*").alias(name));
    unioned = unioned ? unioned->unionByName(tagged, true) : tagged;
    row_lists.push_back(collect_list(name));
  }
  return aggregate_by(unioned.value(), {col("key")}, row_lists);
}

DataFrame join_with(const DataFrame& left, const DataFrame& right, const ast::Join& join,
                    std::pair<bool, bool> are_structs) {
  // An outer join makes a whole side NULL, so each side is packed into one column before the join.
  const auto pack_side = [](const DataFrame& side, bool is_struct, const std::string& name) {
    return side.select("*", (is_struct ? struct_("*") : get_columns_by_position(side).at(0)).alias(name));
  };
  const DataFrame first = pack_side(left, are_structs.first, "_1");
  const DataFrame second = pack_side(right, are_structs.second, "_2");
  return make_dataframe(left.state()->session, ast::make_relation(join, {get_relation(first), get_relation(second)}))
      .select(get_columns_by_position(first).back(), get_columns_by_position(second).back());
}

}  // namespace tenon
