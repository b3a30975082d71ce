#include "commands/variable_commands.hpp"

#include <algorithm>
#include <set>

#include "analyzer/resolver.hpp"
#include "analyzer/store_assignment.hpp"
#include "commands/commands.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/evaluate.hpp"
#include "sql/variables.hpp"

namespace tenon {
namespace {

void check_qualifier(const ast::Names& name, const VariableScope& variables, const Settings& settings) {
  if (name.size() == 1) return;
  if (variables.is_local()) {
    throw_error("INVALID_VARIABLE_DECLARATION.QUALIFIED_LOCAL_VARIABLE",
                "The local variable {} must be declared without a qualifier.", quote_qualified_name(name));
  }
  if (!variables.has_qualifier(std::span(name).first(name.size() - 1), settings)) {
    throw_error("UNRESOLVED_VARIABLE", "The qualifier of the variable {} must be `session` or `system`.`session`.",
                quote_qualified_name(name));
  }
}

void check_new_names(const ast::DeclareVariables& command, const VariableScope& variables, const Settings& settings) {
  if (command.replaces_existing && variables.is_local())
    throw_error("INVALID_VARIABLE_DECLARATION.REPLACE_LOCAL_VARIABLE", "A script cannot use DECLARE OR REPLACE.");
  std::set<std::string> names;
  for (const ast::Names& name : command.names) {
    check_qualifier(name, variables, settings);
    if (!names.insert(settings.normalize_name(name.back())).second)
      throw_error("DUPLICATE_VARIABLE_NAME_INSIDE_DECLARE", "DECLARE lists {} twice.", quote_identifier(name.back()));
    if (!command.replaces_existing && variables.contains(name.back(), settings))
      throw_error("VARIABLE_ALREADY_EXISTS", "The variable {} already exists.", quote_identifier(name.back()));
  }
}

/// Throws unless `targets` are distinct variables.
void check_targets(const std::vector<ast::Names>& targets, const VariableScope& variables, const Settings& settings) {
  std::set<std::string> names;
  for (const ast::Names& target : targets) {
    if (!names.insert(get_variable(target, variables, settings).qualified_name).second)
      throw_error("DUPLICATE_ASSIGNMENTS", "The variable {} is assigned twice.", quote_qualified_name(target));
  }
}

void check_value_count(std::size_t target_count, std::size_t value_count) {
  if (target_count != value_count)
    throw_error("ASSIGNMENT_ARITY_MISMATCH", "There are {} variables, but {} values.", target_count, value_count);
}

/// Returns the query of `SET VARIABLE target = value, ...`.
ast::RelationPtr make_source_query(const std::vector<ast::Names>& targets, ast::Exprs values,
                                   const VariableScope& variables, const Settings& settings) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (is_default_keyword(*values[i])) {
      const ast::ExprPtr default_value = get_variable(targets[i], variables, settings).default_value;
      values[i] = default_value ? default_value : ast::make_literal(Vector::make_null(NullType, 1));
    } else if (any_ast_subexpression(*values[i], is_default_keyword)) {
      throw_error("DEFAULT_PLACEMENT_INVALID", "DEFAULT must be the whole value of an assignment.");
    }
    // As in Spark, a later value reads this one as a lateral alias.
    if (!values[i]->as<ast::Name>()) values[i] = ast::make_alias(values[i], targets[i].back());
  }
  return make_select_without_table(std::move(values));
}

/// As in Spark, an assignment follows the ANSI rules even if they are off.
Vector cast_for_assignment(const Vector& value, const DataType& type, Settings settings) {
  settings.set("spark.sql.ansi.enabled", "true");
  return copy_value(evaluate_constant(make_explicit_cast(make_literal(value), type, settings)), 0);
}

Vector evaluate_parameter(const ast::ExprPtr& expr, const StatementScope& scope) {
  if (std::optional<Vector> value = evaluate_if_constant(expr, scope)) return *std::move(value);
  throw_error("UNSUPPORTED_EXPR_FOR_PARAMETER",
              "The text and the arguments of a statement must be constants or variables, without subqueries.");
}

std::string evaluate_statement_text(const ast::ExprPtr& expr, const StatementScope& scope) {
  const Vector text = evaluate_parameter(expr, scope);
  if (text.type != TypeId::String) {
    throw_error("INVALID_EXPR_TYPE_FOR_QUERY_EXECUTE_IMMEDIATE", "EXECUTE IMMEDIATE takes a string, not \"{}\".",
                text.type.sql());
  }
  if (text.is_null(0)) throw_error("NULL_QUERY_STRING_EXECUTE_IMMEDIATE", "The text of EXECUTE IMMEDIATE is NULL.");
  return std::string(text.get_string(0));
}

/// Returns the alias of `argument`, or the name of the variable that it is.
std::optional<std::string> get_argument_name(const ast::Expr& argument) {
  if (const auto* alias = argument.as<ast::Alias>()) return alias->names[0];
  const auto* name = argument.as<ast::Name>();
  return name ? std::optional(name->parts.back()) : std::nullopt;
}

}  // namespace

Variable get_variable(const ast::Names& name, const VariableScope& variables, const Settings& settings) {
  if (std::optional<Variable> variable = variables.find(name, settings)) return *std::move(variable);
  throw_error("UNRESOLVED_VARIABLE", "There is no variable {}. Create it with DECLARE.", quote_qualified_name(name));
}

void declare_variables(const ast::DeclareVariables& command, const StatementScope& scope) {
  const Settings settings = scope.session.get_settings();
  check_new_names(command, scope.variables, settings);
  if (any_ast_subexpression(*command.default_value, [](const ast::Expr& expr) { return expr.as<ast::Subquery>(); })) {
    throw_error("INVALID_DEFAULT_VALUE.SUBQUERY_EXPRESSION",
                "The default of a variable cannot contain a subquery. Assign it with SET VARIABLE.");
  }
  const Variable variable{evaluate_expression(command.default_value, scope), command.default_value};
  for (const ast::Names& name : command.names) scope.variables.declare(name.back(), variable, settings);
}

void set_variables(const ast::SetVariables& command, const StatementScope& scope) {
  const Settings settings = scope.session.get_settings();
  check_targets(command.targets, scope.variables, settings);
  const auto* values = std::get_if<ast::Exprs>(&command.source);
  const Query query = analyze_query(values ? make_source_query(command.targets, *values, scope.variables, settings)
                                           : std::get<ast::RelationPtr>(command.source),
                                    scope)
                          ->to_query();
  check_value_count(command.targets.size(), query.columns.size());
  assign_variables(command.targets, evaluate_single_row(query, settings), scope);
}

void assign_variables(const std::vector<ast::Names>& targets, std::vector<Vector> values, const StatementScope& scope) {
  const Settings settings = scope.session.get_settings();
  check_value_count(targets.size(), values.size());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const DataType type = get_variable(targets[i], scope.variables, settings).value.type;
    if (values[i].type != type) values[i] = cast_for_assignment(values[i], type, settings);
  }
  for (std::size_t i = 0; i < targets.size(); ++i) scope.variables.assign(targets[i], std::move(values[i]), settings);
}

sql::ParseContext bind_parameters(const ast::Exprs& arguments, const Settings& settings, const StatementScope& scope) {
  sql::ParseContext context = make_parse_context({}, settings, scope);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const ast::ExprPtr value = ast::make_literal(evaluate_parameter(arguments[i], scope));
    context.parameters[std::to_string(i)] = value;
    const std::optional<std::string> name = get_argument_name(*arguments[i]);
    context.has_unnamed_parameters |= !name;
    if (name && !context.parameters.emplace(*name, value).second && arguments[i]->as<ast::Alias>()) {
      throw_error("EXEC_IMMEDIATE_DUPLICATE_ARGUMENT_ALIASES", "USING has more than one argument named {}.",
                  quote_identifier(*name));
    }
  }
  return context;
}

ast::Statement expand_execute_immediate(const ast::ExecuteImmediate& command, const StatementScope& scope) {
  check_stack_depth();
  const Settings settings = scope.session.get_settings();
  const StatementScope session_scope(scope.session);
  const std::string text = sql::substitute_variables(evaluate_statement_text(command.text, scope), settings);
  sql::ParseContext context = bind_parameters(command.arguments, settings, scope);
  context.evaluate_identifier = make_parse_context({}, settings, session_scope).evaluate_identifier;
  ast::Statement statement = sql::parse_statement(text, context);
  if (std::holds_alternative<ast::ScriptPtr>(statement))
    throw_error("SQL_SCRIPT_IN_EXECUTE_IMMEDIATE", "EXECUTE IMMEDIATE cannot run BEGIN ... END.");
  if (const auto* nested = std::get_if<ast::ExecuteImmediate>(&statement))
    statement = expand_execute_immediate(*nested, session_scope);
  if (command.targets.empty()) return statement;
  const auto* query = std::get_if<ast::RelationPtr>(&statement);
  if (!query)
    throw_error("INVALID_STATEMENT_FOR_EXECUTE_INTO", "With INTO, the text of EXECUTE IMMEDIATE must be a query.");
  return ast::SetVariables{command.targets, ast::make_relation(ast::Resolved{analyze_query(*query, session_scope)})};
}

ast::Statement prepare_statement(std::string_view text, sql::Parameters parameters, SessionState& session) {
  const Settings settings = session.get_settings();
  const StatementScope scope(session);
  ast::Statement statement = sql::parse_statement(sql::substitute_variables(text, settings),
                                                  make_parse_context(std::move(parameters), settings, scope));
  if (const auto* execute = std::get_if<ast::ExecuteImmediate>(&statement))
    return expand_execute_immediate(*execute, scope);
  return statement;
}

void execute_command(const ast::DeclareVariables& command, SessionState& session) {
  declare_variables(command, StatementScope(session));
}

void execute_command(const ast::SetVariables& command, SessionState& session) {
  set_variables(command, StatementScope(session));
}

void execute_command(const ast::DropVariable& command, SessionState& session) {
  const Settings settings = session.get_settings();
  VariableScope& variables = session.catalog.variables();
  check_qualifier(command.name, variables, settings);
  if (!variables.drop(command.name.back(), settings) && !command.if_exists)
    throw_error("VARIABLE_NOT_FOUND", "There is no variable {}.", quote_qualified_name(command.name));
}

}  // namespace tenon
