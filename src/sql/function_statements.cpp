#include <fmt/format.h>

#include <set>

#include "catalog/sql_function.hpp"
#include "common/strings.hpp"
#include "sql/parser.hpp"
#include "types/field_metadata.hpp"

// CREATE FUNCTION.
namespace tenon::sql {

std::string Parser::parse_temporary_function_name() {
  const Token& start = peek();
  TableIdentifier identifier = parse_table_identifier();
  if (!identifier.namespace_parts.empty() && !is_session_namespace(identifier.namespace_parts)) {
    throw_parse_error(start, "INVALID_TEMP_OBJ_QUALIFIER",
                      fmt::format("The name of a temporary function cannot have the qualifier {}.",
                                  truncate_for_message(quote_qualified_name(identifier.namespace_parts))));
  }
  return std::move(identifier.name);
}

ast::CreateSqlFunction Parser::parse_create_function(bool replaces_existing) {
  if (is_at("IF") && is_at("NOT", 1)) {
    throw_parse_error(peek(),
                      replaces_existing ? "INVALID_SQL_SYNTAX.CREATE_ROUTINE_WITH_IF_NOT_EXISTS_AND_REPLACE"
                                        : "INVALID_SQL_SYNTAX.CREATE_TEMP_FUNC_WITH_IF_NOT_EXISTS",
                      "A temporary function cannot be created with IF NOT EXISTS.");
  }
  SqlFunctionDefinition function{.name = parse_temporary_function_name()};
  parse_function_definition(function);
  return {.function = std::make_shared<const SqlFunctionDefinition>(std::move(function)),
          .replaces_existing = replaces_existing};
}

void Parser::parse_function_definition(SqlFunctionDefinition& function) {
  if (is_at("AS")) {
    throw_parse_error(peek(), "UNSUPPORTED_FEATURE.SQL_STATEMENT",
                      "A function cannot be created from a Hive class. Use RETURN, or register a UDF.");
  }
  expect("(");
  if (!is_at(")")) {
    do {
      parse_function_parameter(function);
    } while (accept(","));
  }
  expect(")");
  if (!is_at("NULL", 1) && accept("RETURNS")) parse_function_return_type(function);
  std::set<std::string_view> clauses;
  while (!accept("RETURN")) {
    const Token& start = peek();
    if (const std::string_view clause = parse_function_characteristic(function); !clauses.insert(clause).second)
      throw_parse_error(start, "DUPLICATE_CLAUSES", fmt::format("The function has more than one {} clause.", clause));
  }
  parse_function_body(function);
}

void Parser::parse_function_parameter(SqlFunctionDefinition& function) {
  SqlFunctionDefinition::Parameter& parameter = function.parameters.emplace_back();
  parameter.field.name = parse_name();
  parameter.field.dataType = parse_data_type();
  while (true) {
    if (accept_all({"NOT", "NULL"})) {
      parameter.field.nullable = false;
    } else if (accept("COMMENT")) {
      parameter.field.metadata = set_metadata_string("", kCommentKey, parse_string_literal());
    } else if (accept("DEFAULT")) {
      const Token& start = peek();
      parameter.default_value = parse_expression();
      parameter.default_text = get_text_since(start);
    } else {
      break;
    }
  }
  if (is_at("GENERATED")) {
    throw_parse_error(peek(), "INVALID_SQL_SYNTAX.CREATE_FUNC_WITH_GENERATED_COLUMNS_AS_PARAMETERS",
                      "A parameter cannot be a generated column.");
  }
  if (is_at_any({"CONSTRAINT", "CHECK", "UNIQUE", "PRIMARY", "REFERENCES"})) {
    throw_parse_error(peek(), "INVALID_SQL_SYNTAX.CREATE_FUNC_WITH_COLUMN_CONSTRAINTS",
                      "A parameter cannot have a constraint.");
  }
}

void Parser::parse_function_return_type(SqlFunctionDefinition& function) {
  function.returns_table = accept("TABLE");
  if (!function.returns_table) {
    function.return_type = parse_data_type();
  } else if (is_at("(")) {
    function.return_type = DataType::structOf(parse_parenthesized(&Parser::parse_field_list));
  }
}

std::string_view Parser::parse_function_characteristic(SqlFunctionDefinition& function) {
  const Token& start = peek();
  if (accept_all({"LANGUAGE", "SQL"})) return "LANGUAGE";
  if (accept("COMMENT")) {
    function.comment = parse_string_literal();
    return "COMMENT";
  }
  if (accept("DETERMINISTIC") || accept_all({"NOT", "DETERMINISTIC"})) {
    function.is_deterministic = start.value != "NOT";
    return "DETERMINISTIC";
  }
  if (accept_all({"CONTAINS", "SQL"}) || accept_all({"READS", "SQL", "DATA"})) {
    function.reads_data = start.value == "READS";
    return "SQL DATA ACCESS";
  }
  if (accept_all({"CALLED", "ON", "NULL", "INPUT"})) return "NULL CALL";
  if (accept_all({"SQL", "SECURITY", "DEFINER"})) return "SQL SECURITY";
  if (is_at_any({"LANGUAGE", "SPECIFIC", "NO", "MODIFIES", "RETURNS", "SQL", "DEFAULT"})) {
    throw_parse_error(start, "UNSUPPORTED_FEATURE.SQL_STATEMENT",
                      fmt::format("This {} clause of a function is not supported.", start.value));
  }
  throw_syntax_error("'RETURN'");
}

void Parser::parse_function_body(SqlFunctionDefinition& function) {
  const Token& start = peek();
  const bool is_query = is_at_query() || (function.returns_table && is_at_parenthesized_query());
  if (function.returns_table && !is_query) {
    throw_parse_error(start, "USER_DEFINED_FUNCTIONS.SQL_TABLE_UDF_BODY_MUST_BE_A_QUERY",
                      "The body of a table function must be a query.");
  }
  if (function.returns_table) {
    function.query = parse_query();
  } else {
    function.expression =
        is_query ? ast::make_expr(ast::Subquery{ast::Subquery::Kind::Scalar, parse_query()}) : parse_expression();
  }
  function.body_text = get_text_since(start);
}

}  // namespace tenon::sql
