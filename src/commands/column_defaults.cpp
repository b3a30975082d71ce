#include "commands/column_defaults.hpp"

#include <fmt/format.h>

#include "analyzer/resolver.hpp"
#include "analyzer/store_assignment.hpp"
#include "casts/cast.hpp"
#include "casts/coercion.hpp"
#include "catalog/column_metadata.hpp"
#include "commands/evaluation.hpp"
#include "common/errors.hpp"
#include "common/quoting.hpp"
#include "common/strings.hpp"
#include "types/field_metadata.hpp"
#include "types/string_types.hpp"
#include "vector/text/format.hpp"

namespace tenon {
namespace {

[[noreturn]] void throw_invalid_default(std::string_view subcondition, const StructField& column,
                                        const std::string& text, std::string_view reason) {
  throw_error(fmt::format("INVALID_DEFAULT_VALUE.{}", subcondition), "The column {} cannot have the DEFAULT {}: {}",
              quote_identifier(column.name), truncate_for_message(text), reason);
}

/// A default is evaluated by other sessions, so it cannot name a variable or a temporary function.
Vector evaluate_default(const StructField& column, const std::string& text, const Settings& settings) {
  const ast::ExprPtr value = sql::parse_expression(text, {.settings = &settings});
  if (any_ast_subexpression(*value, [](const ast::Expr& expr) { return expr.as<ast::Subquery>() != nullptr; }))
    throw_invalid_default("SUBQUERY_EXPRESSION", column, text, "it has a subquery.");
  SessionState empty_session;
  empty_session.update_settings([&](Settings& copy) { copy = settings; });
  std::optional<Vector> constant;
  try {
    constant = evaluate_if_constant(value, StatementScope(empty_session));
  } catch (const Error& error) {
    throw_invalid_default("UNRESOLVED_EXPRESSION", column, text, error.message());
  }
  if (!constant) throw_invalid_default("NON_DETERMINISTIC", column, text, "it is not a constant.");
  return *std::move(constant);
}

/// As in Spark, a scalar need only have a value that converts, such as '2024-01-01' for a DATE.
bool can_be_default(const Vector& value, const DataType& type, const Settings& settings) {
  if (can_up_cast(value.type, type)) return true;
  const auto needs_exact_type = [](const DataType& operand) {
    return is_nested(operand) || operand == TypeId::Boolean;
  };
  if (needs_exact_type(value.type) || needs_exact_type(type)) return false;
  try {
    return !cast_vector(value, type, settings, true).is_null(0);
  } catch (const Error&) {
    return false;
  }
}

/// Returns SQL that gives the scalar `value` in any session.
std::string format_existence_default(const Vector& value) {
  if (value.is_null(0)) return "NULL";
  if (value.type == TypeId::Timestamp) return fmt::format("TIMESTAMP '{}Z'", format_value(value, 0));
  if (!is_floating(value.type) && !is_interval(value.type)) return format_sql_literal(value, 0);
  return fmt::format("CAST({} AS {})", quote_string_literal(format_value(value, 0)), value.type.sql());
}

/// Returns true if it has replaced any of `items`.
bool replace_default_items(ast::Exprs& items, const std::vector<StructField>& columns, const Settings& settings) {
  bool is_replaced = false;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (is_default_keyword(*items[i])) {
      // The caller reports a row that has too many values.
      items[i] = get_default_value(i < columns.size() ? columns[i] : StructField{}, settings);
      is_replaced = true;
    } else if (!items[i]->as<ast::Literal>() && any_ast_subexpression(*items[i], is_default_keyword)) {
      throw_error("DEFAULT_PLACEMENT_INVALID", "DEFAULT must be a whole value of an INSERT, not a part of one.");
    }
  }
  return is_replaced;
}

}  // namespace

void check_column_default(StructField& column, bool sets_existence_default, SessionState& session) {
  const std::optional<std::string> text = find_metadata_string(column.metadata, kCurrentDefaultKey);
  if (!text) return;
  const Settings settings = session.get_settings();
  if (!settings.get_bool("spark.sql.defaultColumn.enabled")) {
    throw_error("UNSUPPORTED_DEFAULT_VALUE.WITH_SUGGESTION",
                "A column cannot have a DEFAULT while spark.sql.defaultColumn.enabled is false.");
  }
  const Vector value = evaluate_default(column, *text, settings);
  const DataType type = make_nullable(remove_string_constraints(column.dataType));
  if (!can_be_default(value, type, settings))
    throw_invalid_default("DATA_TYPE", column, *text,
                          fmt::format("it is \"{}\", not \"{}\".", value.type.sql(), type.sql()));
  const ast::ExprPtr stored =
      make_store_assignment(ast::make_literal(cast_vector(value, type, settings)), column, {.checks_not_null = false});
  const Vector stored_value = evaluate_expression(stored, StatementScope(session));
  if (!sets_existence_default) return;
  const bool has_literal = stored_value.is_null(0) || !is_nested(type);
  column.metadata = set_metadata_string(column.metadata, kExistsDefaultKey,
                                        has_literal ? format_existence_default(stored_value) : *text);
}

ast::RelationPtr replace_default_keywords(const ast::RelationPtr& query, const std::vector<StructField>& columns,
                                          const Settings& settings) {
  check_stack_depth();
  ast::Relation::Node node = query->node;
  bool is_replaced = false;
  if (auto* values = std::get_if<ast::Values>(&node)) {
    for (ast::Exprs& row : values->rows) is_replaced |= replace_default_items(row, columns, settings);
  }
  if (auto* select = std::get_if<ast::Select>(&node))
    is_replaced = replace_default_items(select->items, columns, settings);
  std::vector<ast::RelationPtr> inputs = query->inputs;
  if (query->as<ast::Select>() || query->as<ast::SubqueryAlias>() || query->as<ast::With>() ||
      query->as<ast::Limit>() || query->as<ast::Sort>())
    inputs[0] = replace_default_keywords(inputs[0], columns, settings);
  return is_replaced || inputs != query->inputs ? ast::make_relation(std::move(node), std::move(inputs)) : query;
}

}  // namespace tenon
