#include "analyzer/store_assignment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analyzer/assignment_cast.hpp"
#include "catalog/column_metadata.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "sql/sql.hpp"
#include "types/field_metadata.hpp"
#include "types/string_types.hpp"

namespace tenon {
namespace {

/// Its arguments are the value, a cast to a struct of the target field, and then a literal for each of the rules.
constexpr std::string_view kStoreAssignmentName = "(store assignment)";
constexpr std::array kFlagRules{&AssignmentRules::matches_by_name, &AssignmentRules::fills_missing_fields,
                                &AssignmentRules::checks_not_null, &AssignmentRules::has_column_list,
                                &AssignmentRules::allows_any_cast};
constexpr std::array kTextRules{&AssignmentRules::table_name, &AssignmentRules::overflow_condition,
                                &AssignmentRules::struct_mismatch_condition};
constexpr std::size_t kFirstRuleIndex = 2;

ast::ExprPtr make_untyped_null() { return ast::make_literal(Vector::make_null(NullType, 1)); }

/// Returns `type` with the CHAR and VARCHAR of `declared_type`, whose text has lost the nullability of its fields.
DataType copy_string_constraints(const DataType& type, const DataType& declared_type) {
  if (type == TypeId::String) return declared_type.stringConstraint() == StringConstraint::None ? type : declared_type;
  if (!is_nested(type) || type.fields().size() != declared_type.fields().size()) return type;
  std::vector<StructField> fields = type.fields();
  for (std::size_t i = 0; i < fields.size(); ++i)
    fields[i].dataType = copy_string_constraints(fields[i].dataType, declared_type.child(i));
  return type.withFields(std::move(fields));
}

void check_column_count(const std::vector<std::string>& source_names, const StructType& target,
                        const AssignmentRules& rules) {
  const bool has_too_many = source_names.size() > target.fields.size();
  if (!has_too_many && (rules.matches_by_name || source_names.size() == target.fields.size())) return;
  throw_parameterized_error(has_too_many ? "INSERT_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS"
                                         : "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
                            has_too_many ? "Cannot write to {tableName}: too many data columns. Table columns: "
                                           "{tableColumns}. Data columns: {dataColumns}."
                                         : "Cannot write to {tableName}: not enough data columns. Table columns: "
                                           "{tableColumns}. Data columns: {dataColumns}.",
                            {{"tableName", rules.table_name},
                             {"tableColumns", list_unmatched_names(target.fieldNames(), {})},
                             {"dataColumns", list_unmatched_names(source_names, {})}});
}

ast::ExprPtr get_missing_column_value(const StructField& column, const AssignmentRules& rules,
                                      const Settings& settings) {
  const bool can_be_null =
      column.nullable && settings.get_bool("spark.sql.defaultColumn.useNullsForMissingDefaultValues");
  if (!can_be_null && !has_metadata_key(column.metadata, kCurrentDefaultKey)) {
    throw_incompatible_data("CANNOT_FIND_DATA", rules,
                            "Cannot find data for the output column " + quote_identifier(column.name));
  }
  return get_default_value(column, settings);
}

}  // namespace

ast::ExprPtr make_store_assignment(ast::ExprPtr value, const StructField& target, const AssignmentRules& rules) {
  ast::Exprs args{std::move(value), ast::make_expr(ast::Cast{DataType::structOf({target})}, {make_untyped_null()})};
  for (const auto rule : kFlagRules) args.push_back(ast::make_int_literal(rules.*rule ? 1 : 0));
  for (const auto rule : kTextRules) args.push_back(ast::make_string_literal(rules.*rule));
  return ast::make_call(std::string(kStoreAssignmentName), std::move(args));
}

std::optional<StoreAssignment> match_store_assignment(const ast::Call& call, const ast::Exprs& args) {
  if (call.name != kStoreAssignmentName || args.size() != kFirstRuleIndex + kFlagRules.size() + kTextRules.size())
    return std::nullopt;
  const auto* cast = args[1]->as<ast::Cast>();
  if (!cast || cast->type.fields().size() != 1) return std::nullopt;
  StoreAssignment assignment{.value = args[0], .target = cast->type.fields()[0], .rules = {}};
  std::size_t index = kFirstRuleIndex;
  const auto take_literal = [&](TypeId type) -> const Vector* {
    const auto* literal = args[index++]->as<ast::Literal>();
    return literal && literal->value.type == type ? &literal->value : nullptr;
  };
  for (const auto rule : kFlagRules) {
    const Vector* flag = take_literal(TypeId::Integer);
    if (!flag) return std::nullopt;
    assignment.rules.*rule = flag->get_integer(0) != 0;
  }
  for (const auto rule : kTextRules) {
    const Vector* text = take_literal(TypeId::String);
    if (!text) return std::nullopt;
    assignment.rules.*rule = text->get_string(0);
  }
  return assignment;
}

ast::ExprPtr make_column_reference(const AnalyzedRelationPtr& rows, std::size_t index) {
  return ast::make_expr(ast::Name{.parts = {rows->visible[index]->name}, .position = index});
}

bool is_default_keyword(const ast::Expr& expr) {
  const auto* name = expr.as<ast::Name>();
  return name && name->parts.size() == 1 && equals_ignoring_case(name->parts[0], "default");
}

ast::ExprPtr get_default_value(const StructField& column, const Settings& settings) {
  const std::optional<std::string> text = find_metadata_string(column.metadata, kCurrentDefaultKey);
  return ast::make_expr(ast::Cast{make_nullable(column.dataType)},
                        {text ? sql::parse_expression(*text, {.settings = &settings}) : make_untyped_null()});
}

DataType get_declared_type(const StructField& column) {
  const std::optional<std::string> text = find_metadata_string(column.metadata, kDeclaredTypeKey);
  return text ? copy_string_constraints(column.dataType, DataType::fromDDL(*text)) : column.dataType;
}

void throw_incompatible_data(std::string_view subcondition, const AssignmentRules& rules, std::string_view reason) {
  throw_error(fmt::format("INCOMPATIBLE_DATA_FOR_TABLE.{}", subcondition),
              "Cannot write incompatible data for the table {}: {}.", rules.table_name, reason);
}

std::vector<std::optional<std::size_t>> match_field_names(const std::vector<std::string>& source_names,
                                                          const std::vector<StructField>& target_fields,
                                                          const AssignmentRules& rules, const Settings& settings) {
  absl::flat_hash_map<std::string, std::vector<std::size_t>> indices_by_name;
  for (std::size_t i = 0; i < source_names.size(); ++i)
    indices_by_name[settings.normalize_name(source_names[i])].push_back(i);
  std::vector<std::optional<std::size_t>> matches;
  for (const StructField& field : target_fields) {
    const std::vector<std::size_t>& indices = indices_by_name[settings.normalize_name(field.name)];
    if (indices.size() > 1) {
      throw_incompatible_data("AMBIGUOUS_COLUMN_NAME", rules,
                              fmt::format("the data has the name {} more than once", quote_identifier(field.name)));
    }
    matches.push_back(indices.empty() ? std::nullopt : std::optional(indices[0]));
  }
  return matches;
}

std::string list_unmatched_names(const std::vector<std::string>& source_names,
                                 const std::vector<std::optional<std::size_t>>& matches) {
  std::vector<bool> is_matched(source_names.size());
  for (const std::optional<std::size_t> index : matches) {
    if (index) is_matched[*index] = true;
  }
  std::vector<std::string> names;
  for (std::size_t i = 0; i < source_names.size(); ++i) {
    if (!is_matched[i]) names.push_back(quote_identifier(source_names[i]));
  }
  return join_strings(names, ", ");
}

std::vector<std::optional<std::size_t>> match_columns(const std::vector<std::string>& source_names,
                                                      const StructType& target, const AssignmentRules& rules,
                                                      const Settings& settings) {
  check_column_count(source_names, target, rules);
  std::vector<std::optional<std::size_t>> matches;
  if (!rules.matches_by_name) {
    for (std::size_t i = 0; i < source_names.size(); ++i) matches.emplace_back(i);
    return matches;
  }
  matches = match_field_names(source_names, target.fields, rules, settings);
  if (const std::string extra_names = list_unmatched_names(source_names, matches); !extra_names.empty())
    throw_incompatible_data("EXTRA_COLUMNS", rules, "Cannot write extra columns " + extra_names);
  return matches;
}

ast::RelationPtr assign_columns(const AnalyzedRelationPtr& rows, const StructType& target, const AssignmentRules& rules,
                                const Settings& settings, const MissingColumnHandler& get_missing_value) {
  const auto matches = match_columns(get_names(rows->visible), target, rules, settings);
  ast::Select select;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const StructField& column = target.fields[i];
    ast::ExprPtr value;
    if (const std::optional<std::size_t> index = matches[i]) value = make_column_reference(rows, *index);
    if (!value && get_missing_value) value = get_missing_value(column);
    if (!value) value = get_missing_column_value(column, rules, settings);
    select.items.push_back(ast::make_expr(ast::Alias{.names = {column.name}, .metadata = column.metadata},
                                          {make_store_assignment(std::move(value), column, rules)}));
  }
  return ast::make_relation(std::move(select), {ast::make_relation(ast::Resolved{rows})});
}

}  // namespace tenon
