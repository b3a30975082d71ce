#include "analyzer/named_arguments.hpp"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "analyzer/analyze.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "sql/sql.hpp"

namespace tenon {
namespace {

/// Both lists are separated by spaces. A parameter is `name`, or `name=default` with the default in SQL.
struct BuiltInSignature {
  std::string_view function_names;
  std::string_view parameters;
};

constexpr BuiltInSignature kBuiltInSignatures[] = {
    {"count_min_sketch", "column epsilon confidence seed"},
    {"counter_diff", "value start_time=NULL"},
    {"explode explode_outer posexplode posexplode_outer", "collection"},
    {"inline inline_outer variant_explode variant_explode_outer", "input"},
    {"mask", "str upperChar='X' lowerChar='x' digitChar='n' otherChar=NULL"},
    {"tuple_sketch_agg_double tuple_sketch_agg_integer", "key summary lgNomEntries=12 mode='sum'"},
    {"tuple_union_agg_double tuple_union_agg_integer", "child lgNomEntries=12 mode='sum'"},
    {"tuple_union_double tuple_union_integer tuple_union_theta_double tuple_union_theta_integer",
     "first second lgNomEntries=12 mode='sum'"},
    {"variant_set try_variant_set", "v path val create_if_missing=true"},
    {"variant_strip_nulls", "v include_arrays=true"},
};

/// Returns no parameters if the function takes no named arguments.
std::vector<RoutineParameter> get_built_in_parameters(const std::string& function_name) {
  std::vector<RoutineParameter> parameters;
  for (const BuiltInSignature& signature : kBuiltInSignatures) {
    const std::vector<std::string_view> names = absl::StrSplit(signature.function_names, ' ');
    if (!std::ranges::contains(names, function_name)) continue;
    for (const std::string_view parameter : absl::StrSplit(signature.parameters, ' ')) {
      const std::pair<std::string, std::string_view> parts = absl::StrSplit(parameter, '=');
      parameters.push_back({parts.first, parts.second.empty() ? nullptr : sql::parse_expression(parts.second)});
    }
  }
  return parameters;
}

bool is_named_argument(const ast::ExprPtr& arg) {
  const auto* call = arg->as<ast::Call>();
  return call && call->name == ast::kNamedArgumentName && arg->args.size() == 2 && arg->args[0]->as<ast::Literal>() &&
         arg->args[0]->as<ast::Literal>()->value.type == TypeId::String;
}

std::size_t find_parameter_index(const std::string& function_name, std::span<const RoutineParameter> parameters,
                                 std::string_view name, const Settings& settings) {
  std::vector<std::string> names;
  for (const RoutineParameter& parameter : parameters) {
    if (settings.is_same_name(parameter.name, name)) return names.size();
    names.push_back(parameter.name);
  }
  throw_error("UNRECOGNIZED_PARAMETER_NAME",
              "The function {} has no parameter {}. Did you mean one of the following? {}.",
              quote_identifier(function_name), quote_identifier(name), format_suggestions(name, names));
}

void check_named_arguments(const std::string& function_name, std::span<const ast::ExprPtr> named_args,
                           const Settings& settings) {
  if (named_args.empty()) return;
  if (!settings.get_bool("spark.sql.allowNamedFunctionArguments")) {
    throw_error("NAMED_PARAMETER_SUPPORT_DISABLED",
                "The call of {} has a named argument, but spark.sql.allowNamedFunctionArguments is false.",
                quote_identifier(function_name));
  }
  if (!std::ranges::all_of(named_args, is_named_argument)) {
    throw_error("UNEXPECTED_POSITIONAL_ARGUMENT", "The call of {} has a positional argument after a named one.",
                quote_identifier(function_name));
  }
}

}  // namespace

bool has_named_arguments(const ast::Exprs& args) { return std::ranges::any_of(args, is_named_argument); }

ast::Exprs arrange_arguments(const std::string& function_name, std::span<const RoutineParameter> parameters,
                             const ast::Exprs& args, const Settings& settings) {
  ast::Exprs arranged(args.begin(), std::ranges::find_if(args, is_named_argument));
  const std::size_t positional_count = arranged.size();
  const auto named_args = std::span(args).subspan(positional_count);
  check_named_arguments(function_name, named_args, settings);
  arranged.resize(std::max(positional_count, parameters.size()));
  for (const ast::ExprPtr& arg : named_args) {
    const std::string_view name = arg->args[0]->as<ast::Literal>()->value.get_string(0);
    const std::size_t index = find_parameter_index(function_name, parameters, name, settings);
    if (arranged[index]) {
      throw_error(index < positional_count ? "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.BOTH_POSITIONAL_AND_NAMED"
                                           : "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE",
                  "The call of {} has more than one argument for the parameter {}.", quote_identifier(function_name),
                  quote_identifier(name));
    }
    arranged[index] = arg->args[1];
  }
  if (args.size() > parameters.size()) {
    throw_error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "The function {} takes at most {} arguments, but has {}.",
                quote_identifier(function_name), parameters.size(), args.size());
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!arranged[i]) arranged[i] = parameters[i].default_value;
    if (arranged[i]) continue;
    throw_error(named_args.empty() ? "WRONG_NUM_ARGS.WITHOUT_SUGGESTION" : "REQUIRED_PARAMETER_NOT_FOUND",
                "The call of {} has no argument for the parameter {}.", quote_identifier(function_name),
                quote_identifier(parameters[i].name));
  }
  return arranged;
}

ast::Exprs arrange_built_in_arguments(const std::string& function_name, const ast::Exprs& args,
                                      const Settings& settings) {
  if (!has_named_arguments(args)) return args;
  // Binding then reports the name.
  if (!is_built_in_function(function_name)) return {};
  const std::vector<RoutineParameter> parameters = get_built_in_parameters(function_name);
  if (parameters.empty()) {
    throw_error("NAMED_PARAMETERS_NOT_SUPPORTED", "The function {} does not take named arguments.",
                quote_identifier(function_name));
  }
  ast::Exprs arranged = arrange_arguments(function_name, parameters, args, settings);
  // The function supplies its own trailing defaults, with their exact types.
  while (arranged.back() == parameters[arranged.size() - 1].default_value) arranged.pop_back();
  return arranged;
}

}  // namespace tenon
