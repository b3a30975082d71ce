#include "analyzer/udf_arguments.hpp"

#include <algorithm>

#include "common/errors.hpp"
#include "common/strings.hpp"

namespace tenon {

UdfArguments split_keywords(std::string_view function_name, const ast::Exprs& args, const Settings& settings) {
  UdfArguments result;
  for (const ast::ExprPtr& arg : args) {
    const auto* call = arg->as<ast::Call>();
    const bool is_named = call && call->name == "=>";
    result.values.push_back(is_named ? arg->args[1] : arg);
    if (!is_named && !result.keywords.empty()) {
      throw_parameterized_error(
          "UNEXPECTED_POSITIONAL_ARGUMENT",
          "The call of {routineName} has a positional argument after the named argument {parameterName}.",
          {{"routineName", quote_identifier(function_name)},
           {"parameterName", quote_identifier(result.keywords.back())}});
    }
    if (!is_named) continue;
    const std::string keyword(arg->args[0]->as<ast::Literal>()->value.get_string(0));
    const auto is_same_keyword = [&](const std::string& other) { return settings.is_same_name(keyword, other); };
    if (std::ranges::any_of(result.keywords, is_same_keyword)) {
      throw_parameterized_error(
          "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE",
          "The call of {routineName} has more than one argument named {parameterName}.",
          {{"routineName", quote_identifier(function_name)}, {"parameterName", quote_identifier(keyword)}});
    }
    result.keywords.push_back(keyword);
  }
  return result;
}

void check_deterministic_udfs(const Exprs& args, const std::string& aggregate_label) {
  const auto is_nondeterministic_udf = [](const ExprPtr& expr) {
    return expr->kernel && expr->kernel->is_udf && !expr->kernel->deterministic;
  };
  for (const ExprPtr& arg : args) {
    if (!arg->summary.has_udf || !any_subexpression(arg, is_nondeterministic_udf)) continue;
    throw_parameterized_error("AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION",
                              "Non-deterministic functions cannot be in the arguments of {sqlExpr}. Compute the value "
                              "in an earlier select.",
                              {{"sqlExpr", '"' + aggregate_label + '"'}});
  }
}

}  // namespace tenon
