#include "cli/common_types.hpp"

#include <fmt/format.h>

#include "api/dataframe_state.hpp"
#include "casts/coercion.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon::cli {
namespace {

/// The types that the inputs have at one position inside a column.
using Types = std::vector<DataType>;

/// Returns the types of the elements, the map values or the field `field_name` of those `types` that are like `type`.
Types get_child_types(const Types& types, const DataType& type, const std::string& field_name,
                      const Settings& settings) {
  Types children;
  for (const DataType& other : types) {
    if (other.id() != type.id()) continue;
    if (other == TypeId::Array) children.push_back(other.child(0));
    if (other == TypeId::Map) children.push_back(other.child(1));
    if (other != TypeId::Struct) continue;
    for (const StructField& field : other.fields()) {
      if (settings.is_same_name(field.name, field_name)) children.push_back(field.dataType);
    }
  }
  return children;
}

/// Returns a SQL condition that is true if widening the SQL expression `value`, of `type`, to the common type of
/// `all_types` rounds it. Returns an empty string if no value is rounded.
std::string build_rounding_condition(const std::string& value, const DataType& type, const Types& all_types,
                                     const Settings& settings) {
  if (type == TypeId::Struct) {
    std::vector<std::string> conditions;
    for (const StructField& field : type.fields()) {
      conditions.push_back(build_rounding_condition(value + "." + quote_identifier(field.name), field.dataType,
                                                    get_child_types(all_types, type, field.name, settings), settings));
    }
    std::erase(conditions, "");
    return join_strings(conditions, " OR ");
  }
  if (is_nested(type)) {
    const bool is_map = type == TypeId::Map;
    const std::string condition = build_rounding_condition("element", type.child(is_map ? 1 : 0),
                                                           get_child_types(all_types, type, "", settings), settings);
    return condition.empty()
               ? ""
               : fmt::format("exists({}({}), element -> {})", is_map ? "map_values" : "", value, condition);
  }
  if (!is_numeric(type) || is_floating(type)) return "";
  DataType common_type = type;
  for (const DataType& other : all_types) {
    if (is_numeric(other)) common_type = find_wider_type(common_type, other, settings).value_or(common_type);
  }
  const bool is_capped_decimal = common_type == TypeId::Decimal && common_type.precision() == DataType::kMaxPrecision;
  if (common_type == type || !(is_floating(common_type) || is_capped_decimal)) return "";
  return fmt::format("NOT (try_cast(try_cast({0} AS {1}) AS {2}) <=> {0})", value, common_type.sql(), type.sql());
}

}  // namespace

bool would_round_values(const std::vector<InputColumn>& columns) {
  const Settings settings = columns[0].rows.state()->session->get_settings();
  Types types;
  for (const InputColumn& column : columns) {
    if (!std::ranges::contains(types, column.field.dataType)) types.push_back(column.field.dataType);
  }
  if (types.size() == 1) return false;
  return std::ranges::any_of(columns, [&](const InputColumn& column) {
    const std::string name = quote_identifier(column.field.name);
    const std::string condition = build_rounding_condition(name, column.field.dataType, types, settings);
    if (condition.empty()) return false;
    const std::vector<Row> rounded = column.rows.filter(condition).select(column.rows[name].cast(StringType)).take(1);
    if (!rounded.empty() && is_nested(column.field.dataType)) {
      throw_error("CANNOT_MERGE_SCHEMAS",
                  "The column {} has different number types in the inputs, and their common type would round {}.", name,
                  truncate_for_message(rounded[0].getAs<std::string>(0)));
    }
    return !rounded.empty();
  });
}

}  // namespace tenon::cli
