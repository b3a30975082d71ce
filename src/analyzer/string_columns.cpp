#include "analyzer/string_columns.hpp"

#include <algorithm>

#include "common/strings.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/evaluate.hpp"
#include "functions/functions.hpp"
#include "functions/scalar/sort_keys.hpp"
#include "types/char_settings.hpp"
#include "types/field_metadata.hpp"
#include "types/string_types.hpp"

namespace tenon {
namespace {

/// Returns nullopt unless the column was declared with a type that contains CHAR(n).
std::optional<DataType> find_declared_char_type(const std::string& metadata) {
  const std::optional<std::string> text = find_metadata_string(metadata, kDeclaredTypeKey);
  if (!text || !text->contains("char(")) return std::nullopt;
  DataType type = DataType::fromDDL(*text);
  return has_char_type(type) ? std::optional(std::move(type)) : std::nullopt;
}

bool pads_on_read(const Settings& settings) {
  return settings.get_bool("spark.sql.readSideCharPadding") && !treats_char_as_string(settings);
}

/// Has the longer CHAR wherever both types have one, and no CHAR elsewhere.
DataType widen_char_types(const DataType& left, const DataType& right) {
  if (left.stringConstraint() == StringConstraint::Char && right.stringConstraint() == StringConstraint::Char)
    return left.length() > right.length() ? left : right;
  if (!is_nested(left) || left.id() != right.id() || left.fields().size() != right.fields().size())
    return remove_string_constraints(left);
  std::vector<StructField> fields = left.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) fields[i].dataType = widen_char_types(left.child(i), right.child(i));
  return left.withFields(std::move(fields));
}

/// Returns the CHAR type of a constant string's length, or nullopt for any other expression.
std::optional<DataType> find_constant_char_type(const ExprPtr& value) {
  if (!is_constant(value) || (value->type != TypeId::String && value->type != TypeId::Null)) return std::nullopt;
  const Vector constant = evaluate_constant(value);
  const std::size_t length = constant.is_null(0) ? 0 : count_characters(constant.get_string(0));
  return DataType::constrainedString(StringConstraint::Char, static_cast<int>(length));
}

}  // namespace

AnalyzedRelation apply_string_metadata(AnalyzedRelation scan, const TableProvider& table, const Settings& settings) {
  std::vector<plan::Assignment> assignments;
  for (NamePtr& named : scan.visible) {
    if (named->metadata.empty() && !is_nested(named->column->type)) continue;
    const StructField field = move_collations_to_type({named->name, named->column->type, true, named->metadata});
    ExprPtr value = named->column;
    if (const auto declared_type = find_declared_char_type(field.metadata);
        declared_type && pads_on_read(settings) && !table.list_files().empty())
      value = make_padded_chars(value, *declared_type, settings);
    value = make_implicit_cast(value, field.dataType, settings);
    if (value == named->column) continue;
    assignments.push_back({make_column(named->name, value->type, named->column->nullable), value});
    named = make_named_column(named->name, assignments.back().column, named->qualifier, field.metadata);
  }
  scan.plan = make_project_plan(std::move(scan.plan), std::move(assignments));
  return scan;
}

Exprs pad_compared_chars(std::string_view function, Exprs operands, const std::vector<std::string>& metadata,
                         const Settings& settings) {
  constexpr std::string_view kComparisons[] = {"=", "<", "<=", ">", ">=", "<=>", "in"};
  if (!std::ranges::contains(kComparisons, function)) return operands;
  std::vector<std::optional<DataType>> types;
  for (const std::string& entry : metadata) types.push_back(find_declared_char_type(entry));
  const auto column_count = std::ranges::count_if(types, [](const auto& type) { return type.has_value(); });
  const bool compares_with_constants = column_count == 1 && (function != "in" || types[0]);
  if (!compares_with_constants && (column_count == 0 || column_count != std::ssize(types))) return operands;
  if (treats_char_as_string(settings)) return operands;
  const bool pads_columns = !pads_on_read(settings) && !settings.get_bool("spark.sql.legacy.noCharPaddingInPredicate");
  std::optional<DataType> widest;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!types[i]) types[i] = find_constant_char_type(operands[i]);
    if (!types[i]) return operands;
    widest = widest ? widen_char_types(*widest, *types[i]) : *types[i];
  }
  for (std::size_t i = 0; widest && i < operands.size(); ++i) {
    if (types[i] != widest || pads_columns) operands[i] = make_padded_chars(operands[i], *widest, settings);
  }
  return operands;
}

PlanPtr make_aggregate_plan(PlanPtr input, plan::Aggregate aggregate, const Settings& settings) {
  std::vector<plan::Assignment> assignments;
  for (ExprPtr& key : aggregate.keys) {
    if (!has_collation(key->type)) continue;
    // The group's value keeps the id of the input column, as a key does.
    aggregate.aggregations.push_back({key, bind_aggregate("first", {key}, settings)});
    const ExprPtr value = make_collation_key(key, settings);
    key = make_column(key->name, value->type, key->nullable);
    assignments.push_back({key, value});
  }
  return make_plan(std::move(aggregate), {make_project_plan(std::move(input), std::move(assignments))});
}

}  // namespace tenon
