#pragma once

#include "plan/ast.hpp"
#include "plan/expr.hpp"

namespace tenon {

/// The arguments of a call of a user-defined function, which matches names with parameters itself.
struct UdfArguments {
  ast::Exprs values;
  /// The names of the last values, which were written `name => value`.
  ast::Names keywords;
};

/// Throws if a name is repeated, or if a positional argument follows a named one.
UdfArguments split_keywords(std::string_view function_name, const ast::Exprs& args, const Settings& settings);

/// Throws, as Spark does, if the `args` of an aggregate function call a nondeterministic UDF.
void check_deterministic_udfs(const Exprs& args, const std::string& aggregate_label);

}  // namespace tenon
