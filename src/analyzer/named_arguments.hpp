#pragma once

#include <span>

#include "common/settings.hpp"
#include "plan/ast.hpp"

// Matches the arguments `name => value` with the parameters of a function.
namespace tenon {

struct RoutineParameter {
  std::string name;
  /// Null if the parameter is required.
  ast::ExprPtr default_value{};
};

bool has_named_arguments(const ast::Exprs& args);
/// Returns one argument for each of `parameters`, in their order.
ast::Exprs arrange_arguments(const std::string& function_name, std::span<const RoutineParameter> parameters,
                             const ast::Exprs& args, const Settings& settings);
/// Returns the positional arguments that `args` are equivalent to. Throws if they have names and the built-in function
/// takes none.
ast::Exprs arrange_built_in_arguments(const std::string& function_name, const ast::Exprs& args,
                                      const Settings& settings);

}  // namespace tenon
