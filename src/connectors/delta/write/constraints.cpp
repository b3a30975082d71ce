#include "connectors/delta/write/constraints.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "common/strings.hpp"
#include "connectors/delta/write/field_paths.hpp"
#include "connectors/delta/write/generated_columns.hpp"
#include "connectors/delta/write/table_properties.hpp"
#include "sql/sql.hpp"
#include "types/field_metadata.hpp"

namespace tenon::delta {
namespace {

constexpr std::string_view kInvariantKey = "delta.invariants";

/// The error conditions for one kind of stored expression.
struct ExpressionErrors {
  const char* wrong_reference;
  const char* aggregate;
  const char* udf;
  const char* nondeterministic;
  const char* unsupported;
};

constexpr ExpressionErrors kCheckConstraintErrors{
    .wrong_reference = "DELTA_INVALID_CHECK_CONSTRAINT_REFERENCES",
    .aggregate = "DELTA_AGGREGATE_IN_CHECK_CONSTRAINT",
    .udf = "DELTA_UDF_IN_CHECK_CONSTRAINT",
    .nondeterministic = "DELTA_NON_DETERMINISTIC_EXPRESSION_IN_CHECK_CONSTRAINT",
    .unsupported = "DELTA_UNSUPPORTED_EXPRESSION_CHECK_CONSTRAINT"};
constexpr ExpressionErrors kGeneratedColumnErrors{
    .wrong_reference = "DELTA_INVALID_GENERATED_COLUMN_REFERENCES",
    .aggregate = "DELTA_AGGREGATE_IN_GENERATED_COLUMN",
    .udf = "DELTA_UDF_IN_GENERATED_COLUMN",
    .nondeterministic = "DELTA_NON_DETERMINISTIC_EXPRESSION_IN_GENERATED_COLUMN",
    .unsupported = "DELTA_UNSUPPORTED_EXPRESSION_GENERATED_COLUMN"};

/// Returns the type of `text` over `schema`. Throws unless it is a deterministic function of one row.
DataType resolve_stored_expression(const std::string& text, const StructType& schema, const ExpressionErrors& errors,
                                   const QueryRunner& runner) {
  const ast::ExprPtr expr = sql::parse_expression(text, {.settings = &runner.get_settings()});
  AnalyzedRelationPtr analyzed;
  try {
    analyzed = runner.analyze(ast::make_relation(ast::Select{.items = {expr}}, {make_empty_relation(schema)}));
  } catch (const Error& error) {
    if (!error.condition().starts_with("UNRESOLVED_COLUMN")) throw;
    throw_error(errors.wrong_reference, "The expression ({}) refers to a column that it cannot use. {}", text,
                error.message());
  }
  PlanPtr node = analyzed->plan;
  for (; node->as<plan::Project>(); node = node->inputs[0]) {
    for (const ExprPtr& value : get_used_exprs(*node)) {
      if (value->summary.has_udf) throw_error(errors.udf, "The expression ({}) calls a user-defined function.", text);
      if (!is_deterministic(value))
        throw_error(errors.nondeterministic, "The expression ({}) is nondeterministic.", text);
    }
  }
  if (node->as<plan::Aggregate>()) throw_error(errors.aggregate, "The expression ({}) has an aggregate.", text);
  if (!node->as<plan::Scan>() || analyzed->visible.size() != 1)
    throw_error(errors.unsupported, "The expression ({}) is not a function of one row.", text);
  return analyzed->visible[0]->column->type;
}

void validate_generated_columns(const StructType& schema, const QueryRunner& runner) {
  StructType base_columns = schema;
  std::erase_if(base_columns.fields, is_generated_column);
  for (const StructField& column : schema.fields) {
    const std::optional<std::string> text = find_generation_text(column);
    if (!text) continue;
    if (column.dataType == TypeId::Variant)
      throw_error("DELTA_UNSUPPORTED_DATA_TYPE_IN_GENERATED_COLUMN", "A generated column cannot be a VARIANT.");
    const DataType type = resolve_stored_expression(*text, base_columns, kGeneratedColumnErrors, runner);
    if (make_nullable(type) == make_nullable(column.dataType)) continue;
    throw_error("DELTA_GENERATED_COLUMNS_EXPR_TYPE_MISMATCH",
                "The expression type of the generated column {} is {}, but the column type is {}.", column.name,
                type.sql(), column.dataType.sql());
  }
}

/// Returns whether `new_type` differs from `old_type` at most by added fields.
bool preserves_type(const DataType& old_type, const DataType& new_type) {
  if (!is_nested(old_type) || old_type.id() != new_type.id()) return old_type == new_type;
  const StructType new_fields(new_type.fields());
  return std::ranges::all_of(old_type.fields(), [&](const StructField& old_field) {
    const StructField* new_field = find_nested_field(new_fields, {old_field.name});
    return new_field && preserves_type(old_field.dataType, new_field->dataType);
  });
}

}  // namespace

StringMap get_check_constraints(const Metadata& metadata) {
  StringMap constraints;
  for (const auto& [key, text] : metadata.configuration) {
    if (to_ascii_lower(key).starts_with(kConstraintPropertyPrefix))
      constraints.emplace(key.substr(kConstraintPropertyPrefix.size()), text);
  }
  return constraints;
}

std::string get_constraint_property(std::string_view name) {
  return std::string(kConstraintPropertyPrefix) + to_lower(name);
}

std::optional<std::string> find_invariant(const StructField& field) {
  const std::optional<std::string> json = find_metadata_string(field.metadata, kInvariantKey);
  if (!json) return std::nullopt;
  const std::map<std::string, std::string> rule = find_metadata_strings(*json, "expression");
  if (const auto found = rule.find("expression"); found != rule.end()) return found->second;
  throw_error("DELTA_UNRECOGNIZED_INVARIANT", "The field {} has an invariant of an unknown kind: {}.",
              quote_identifier(field.name), truncate_for_message(*json));
}

bool has_invariants(const StructType& schema) {
  bool is_found = false;
  visit_fields(schema, /*enters_collections=*/false, [&](const FieldPath&, const StructField& field) {
    is_found = is_found || !field.nullable || has_metadata_key(field.metadata, kInvariantKey);
  });
  return is_found;
}

ast::ExprPtr make_not_true(const ast::ExprPtr& condition) {
  const ast::ExprPtr true_literal = ast::make_literal(make_boolean_literal(true)->value);
  return ast::make_call("not", {ast::make_call("<=>", {condition, true_literal})});
}

ast::RelationPtr make_empty_relation(const StructType& schema) {
  return ast::make_relation(ast::Source{make_memory_table(schema, {})});
}

void validate_stored_expressions(const Metadata& metadata, const StructType& schema, const QueryRunner& runner) {
  validate_generated_columns(schema, runner);
  for (const auto& [name, text] : get_check_constraints(metadata)) {
    if (resolve_stored_expression(text, schema, kCheckConstraintErrors, runner) == TypeId::Boolean) continue;
    throw_error("DELTA_NON_BOOLEAN_CHECK_CONSTRAINT", "The CHECK constraint {} ({}) must be a BOOLEAN expression.",
                name, text);
  }
}

void check_dependent_expressions(const Metadata& metadata, const StructType& old_schema, const StructType& new_schema,
                                 SchemaChangeCause cause, const Settings& settings) {
  const auto check_references = [&](const std::string& text, std::string_view owner, std::string_view condition) {
    for (const FieldPath& path :
         get_referenced_fields(sql::parse_expression(text, {.settings = &settings}), old_schema)) {
      const StructField* new_field = find_nested_field(new_schema, path);
      if (new_field && preserves_type(find_nested_field(old_schema, path)->dataType, new_field->dataType)) continue;
      throw_error(condition, "Cannot change the column {}, since {} ({}) refers to it.", format_qualified_name(path),
                  owner, text);
    }
  };
  const bool is_alter = cause == SchemaChangeCause::AlterTable;
  for (const auto& [name, text] : get_check_constraints(metadata)) {
    check_references(text, "the CHECK constraint " + name,
                     is_alter ? "DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE" : "DELTA_CONSTRAINT_DATA_TYPE_MISMATCH");
  }
  for (const StructField& column : new_schema.fields) {
    const std::optional<std::string> text = find_generation_text(column);
    if (!text) continue;
    check_references(
        *text, "the generated column " + column.name,
        is_alter ? "DELTA_GENERATED_COLUMNS_DEPENDENT_COLUMN_CHANGE" : "DELTA_GENERATED_COLUMNS_DATA_TYPE_MISMATCH");
  }
}

}  // namespace tenon::delta
