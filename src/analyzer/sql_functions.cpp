#include <fmt/format.h>

#include <algorithm>

#include "analyzer/named_arguments.hpp"
#include "analyzer/resolver.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/functions.hpp"
#include "runtime/task_context.hpp"
#include "types/string_types.hpp"

// A call of a SQL function is replaced by its body, in which each parameter stands for the cast argument.
namespace tenon {
namespace {

constexpr std::string_view kBodyClause = "the body of a function";

template <class Node>
bool contains_node(const ast::Expr& expr) {
  return any_ast_subexpression(expr,
                               [](const ast::Expr& subexpression) { return subexpression.as<Node>() != nullptr; });
}

bool has_multi_row_function(const ast::Expr& expr) {
  return any_ast_subexpression(expr, [](const ast::Expr& subexpression) {
    const auto* call = subexpression.as<ast::Call>();
    return subexpression.as<ast::Over>() || is_generator(subexpression) || (call && is_aggregate(call->name));
  });
}

/// Returns `value` if `body` is `SELECT value` with no other clause, which then needs no join. Otherwise returns
/// `body`.
ast::ExprPtr unwrap_trivial_query(const ast::ExprPtr& body) {
  const auto* subquery = body->as<ast::Subquery>();
  if (!subquery || subquery->kind != ast::Subquery::Kind::Scalar) return body;
  const auto* select = subquery->query->as<ast::Select>();
  const auto* input = select ? subquery->query->inputs[0]->as<ast::Values>() : nullptr;
  const bool is_trivial = input && input->rows.empty() && select->items.size() == 1 && !select->group_by &&
                          !select->having && !select->qualify && !has_multi_row_function(*select->items[0]) &&
                          !contains_node<ast::Star>(*select->items[0]);
  return is_trivial ? select->items[0] : body;
}

/// Returns the scope of the body of `function`, which has none of the caller's columns, tables or parameters.
QueryScope make_body_scope(const SqlFunctionDefinition& function, const NameList& parameters,
                           const QueryScope& caller) {
  // Nested calls can expand exponentially.
  check_cancelled();
  if (function.reads_data == true) caller.analysis_context.reads_catalog = true;
  QueryScope scope{.analysis_context = caller.analysis_context,
                   .settings = function.settings,
                   .open_views = caller.open_views,
                   .is_recursive_step = caller.is_recursive_step,
                   .parameters = &parameters,
                   .open_functions = caller.open_functions,
                   .current_database = function.current_database,
                   .is_persistent = !function.database.empty()};
  scope.open_functions.push_back(to_ascii_lower(get_display_name(function)));
  if (std::ranges::contains(caller.open_functions, scope.open_functions.back())) {
    throw_error("CYCLIC_FUNCTION_REFERENCE", "A function cannot call itself: {}.",
                join_strings(scope.open_functions, " -> "));
  }
  return scope;
}

struct BoundArguments {
  NameList parameters;
  std::vector<std::string> labels;
};

/// An argument for which `needs_column` is true is computed into a column of the caller's input.
BoundArguments bind_arguments(const SqlFunctionDefinition& function, const ast::Exprs& args, Resolver& caller,
                              absl::FunctionRef<bool(const ExprPtr&)> needs_column, const Settings& settings) {
  std::vector<RoutineParameter> signature;
  for (const SqlFunctionDefinition::Parameter& parameter : function.parameters)
    signature.push_back({parameter.field.name, parameter.default_value});
  BoundArguments bound;
  for (const ast::ExprPtr& arg : arrange_arguments(function.name, signature, args, settings)) {
    const StructField& field = function.parameters[bound.parameters.size()].field;
    ResolvedExpr resolved = caller.resolve(arg);
    const ExprPtr value = make_explicit_cast(resolved.value, field.dataType, function.settings);
    bound.parameters.push_back(make_named_column(
        field.name, needs_column(value) ? caller.materialize_expression(value) : value, function.name));
    bound.labels.push_back(std::move(resolved.label));
  }
  // As in Spark, the label has the defaults only if an argument is named.
  if (!has_named_arguments(args)) bound.labels.resize(args.size());
  return bound;
}

/// Returns the rows of the body of a table function, with its declared columns if it has any.
AnalyzedRelationPtr analyze_table_body(const SqlFunctionDefinition& function, QueryScope scope) {
  // The body is a subquery of a query without columns: its arguments may be outer references.
  const QueryScope outer_scope = scope;
  const AnalyzedRelation no_columns{};
  Resolver outer(outer_scope, no_columns, {kBodyClause});
  scope.outer = &outer;
  AnalyzedRelationPtr body = analyze_operand(function.query, scope);
  if (!function.return_type) return body;
  const std::vector<StructField>& fields = function.return_type->fields();
  if (fields.size() != body->visible.size()) {
    throw_error("USER_DEFINED_FUNCTIONS.RETURN_COLUMN_COUNT_MISMATCH",
                "The function {} declares {} columns, but its query has {}.", quote_identifier(function.name),
                fields.size(), body->visible.size());
  }
  std::vector<plan::Assignment> casts;
  NameList columns;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    ExprPtr column = make_explicit_cast(body->visible[i]->column, fields[i].dataType, function.settings);
    if (!column->is_column()) {
      casts.push_back({make_column(fields[i].name, column->type, column->nullable), column});
      column = casts.back().column;
    }
    columns.push_back(make_named_column(fields[i].name, column, function.name));
  }
  return make_analyzed({.plan = make_project_plan(body->plan, std::move(casts)), .visible = std::move(columns)});
}

void check_fields(const std::vector<StructField>& fields, std::string_view duplicate_condition,
                  const SqlFunctionDefinition& function) {
  absl::flat_hash_set<std::string> names;
  for (const StructField& field : fields) {
    check_no_string_constraints(field.dataType);
    if (!field.nullable) {
      throw_error("USER_DEFINED_FUNCTIONS.NOT_NULL_ON_FUNCTION_PARAMETERS",
                  "The parameter or column {} of a function cannot be NOT NULL.", quote_identifier(field.name));
    }
    if (!names.insert(function.settings.normalize_name(field.name)).second) {
      throw_error(duplicate_condition, "The function {} declares {} twice.", quote_identifier(function.name),
                  quote_identifier(field.name));
    }
  }
}

void check_default_value(const SqlFunctionDefinition::Parameter& parameter, const QueryScope& scope) {
  if (contains_node<ast::Subquery>(*parameter.default_value)) {
    throw_error("USER_DEFINED_FUNCTIONS.NOT_A_VALID_DEFAULT_EXPRESSION",
                "The default of the parameter {} cannot contain a subquery.", quote_identifier(parameter.field.name));
  }
  // A default is resolved at each call, where a name could mean one of the caller's columns.
  any_ast_subexpression(*parameter.default_value, [](const ast::Expr& subexpression) {
    if (const auto* name = subexpression.as<ast::Name>()) throw_unresolved_column(name->parts, {});
    return false;
  });
  resolve_standalone(ast::make_expr(ast::Cast{parameter.field.dataType}, {parameter.default_value}), "a default",
                     scope);
}

void check_signature(const SqlFunctionDefinition& function, const QueryScope& scope) {
  std::vector<StructField> fields;
  bool follows_default = false;
  for (const SqlFunctionDefinition::Parameter& parameter : function.parameters) {
    fields.push_back(parameter.field);
    if (parameter.default_value) {
      check_default_value(parameter, scope);
      follows_default = true;
    } else if (follows_default) {
      throw_error("USER_DEFINED_FUNCTIONS.NOT_A_VALID_DEFAULT_PARAMETER_POSITION",
                  "The parameter {} follows one with a default, so it needs a default too.",
                  quote_identifier(parameter.field.name));
    }
  }
  check_fields(fields, "DUPLICATE_ROUTINE_PARAMETER_NAMES", function);
  if (function.return_type) check_no_string_constraints(*function.return_type);
}

/// Sets the return type of `function` if it has none, and returns a plan that evaluates its body.
PlanPtr analyze_scalar_definition(SqlFunctionDefinition& function, const QueryScope& scope) {
  if (has_multi_row_function(*function.expression)) {
    throw_error("USER_DEFINED_FUNCTIONS.CANNOT_CONTAIN_COMPLEX_FUNCTIONS",
                "Outside a subquery, the body of {} cannot contain an aggregate, window or generator function.",
                quote_identifier(function.name));
  }
  const AnalyzedRelationPtr input = analyze_values({}, scope);
  Resolver resolver(scope, *input, {kBodyClause});
  ExprPtr value = resolver.resolve(function.expression).value;
  if (!function.return_type) function.return_type = value->type;
  value = make_explicit_cast(value, *function.return_type, function.settings);
  return make_project_plan(apply_pending_nodes(input->plan, resolver.take_pending_nodes()),
                           {{make_column(function.name, value->type), value}});
}

/// The same for a table function.
PlanPtr analyze_table_definition(SqlFunctionDefinition& function, const QueryScope& scope) {
  const AnalyzedRelationPtr body = analyze_table_body(function, scope);
  if (!function.return_type) {
    const auto is_unnamed = [](const ast::ExprPtr& item) {
      return !item->as<ast::Alias>() && !item->as<ast::Name>() && !item->as<ast::Star>();
    };
    if (const auto* select = function.query->as<ast::Select>();
        select && !select->group_by && std::ranges::any_of(select->items, is_unnamed)) {
      throw_error("USER_DEFINED_FUNCTIONS.SQL_TABLE_UDF_MISSING_COLUMN_NAMES",
                  "Each column of {} needs an alias, or a name in RETURNS TABLE (...).",
                  quote_identifier(function.name));
    }
    function.return_type = DataType::structOf(make_nullable(body->to_query().schema).fields);
  }
  check_fields(function.return_type->fields(), "DUPLICATE_ROUTINE_RETURNS_COLUMNS", function);
  return body->plan;
}

}  // namespace

ResolvedExpr Resolver::resolve_sql_function_call(const SqlFunctionDefinition& function, const ast::Exprs& args) {
  if (function.returns_table)
    throw_error("NOT_A_SCALAR_FUNCTION", "{} is a table function. Call it in FROM.", quote_identifier(function.name));
  const bool can_add_columns = lambda_parameters_.empty() && (input_.plan || !input_.sources.empty());
  const ast::ExprPtr expression = unwrap_trivial_query(function.expression);
  // A subquery can only reference a grouping key or an aggregate as a whole column.
  const bool has_subquery = contains_node<ast::Subquery>(*expression);
  const auto needs_column = [&](const ExprPtr& value) {
    return can_add_columns &&
           (!is_deterministic(value) || (has_subquery && !value->is_column() && !is_constant(value)));
  };
  const BoundArguments bound = bind_arguments(function, args, *this, needs_column, settings());
  const QueryScope scope = make_body_scope(function, bound.parameters, context_);
  const AnalyzedRelation no_columns{.plan = input_.plan, .visible = {}, .sources = input_.sources};
  Resolver body(scope, no_columns, {rules_.clause});
  ExprPtr value = body.resolve(expression).value;
  // The result of a subquery is nullable.
  if (expression != function.expression) value = with_nullability(value, true);
  if (!body.pending_nodes_.empty() && !lambda_parameters_.empty()) {
    throw_error("UNSUPPORTED_FEATURE.LAMBDA_FUNCTION_WITH_SQL_UDF", "A lambda cannot call {}, which has a subquery.",
                quote_identifier(function.name));
  }
  pending_nodes_.append_range(body.take_pending_nodes());
  return {make_explicit_cast(value, *function.return_type, function.settings),
          fmt::format("{}({})", get_display_name(function), join_strings(bound.labels, ", "))};
}

AnalyzedRelationPtr analyze_sql_table_function(const SqlFunctionDefinition& function, const ast::Exprs& args,
                                               const QueryScope& context) {
  if (!function.returns_table) {
    throw_error("NOT_A_TABLE_FUNCTION", "{} is a scalar function, so it cannot be called in FROM.",
                quote_identifier(function.name));
  }
  const AnalyzedRelationPtr input = analyze_values({}, context);
  Resolver caller(context, *input, {"the arguments of a table function"});
  const BoundArguments bound = bind_arguments(function, args, caller, std::not_fn(is_deterministic), context.settings);
  AnalyzedRelationPtr body = analyze_table_body(function, make_body_scope(function, bound.parameters, context));
  PendingNodes argument_nodes = caller.take_pending_nodes();
  if (argument_nodes.empty()) return body;
  const PlanPtr arguments = apply_pending_nodes(input->plan, std::move(argument_nodes));
  return make_analyzed({make_plan(plan::Join{.is_correlated = true}, {arguments, body->plan}), body->visible});
}

SqlFunctionDefinition analyze_sql_function(SqlFunctionDefinition function, const AnalysisContext& analysis_context) {
  NameList parameters;
  for (const SqlFunctionDefinition::Parameter& parameter : function.parameters) {
    const StructField& field = parameter.field;
    parameters.push_back(make_named_column(field.name, make_column(field.name, field.dataType), function.name));
  }
  QueryScope scope = make_body_scope(function, parameters, {analysis_context, function.settings});
  // A temporary object must be found here, so that a reference to one is an error.
  scope.is_persistent = false;
  check_signature(function, scope);
  const PlanPtr plan =
      function.returns_table ? analyze_table_definition(function, scope) : analyze_scalar_definition(function, scope);
  if (function.reads_data == false && analysis_context.reads_catalog) {
    throw_error("INVALID_SQL_FUNCTION_DATA_ACCESS", "The function {} reads a table, so it cannot be CONTAINS SQL.",
                quote_identifier(function.name));
  }
  function.is_deterministic = function.is_deterministic.value_or(is_repeatable(plan));
  function.reads_data = function.reads_data.value_or(analysis_context.reads_catalog);
  return function;
}

}  // namespace tenon
