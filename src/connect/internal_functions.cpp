#include "connect/internal_functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/errors.hpp"
#include "functions/partition_transforms.hpp"

namespace tenon::connect {
namespace {

/// The registry has these under their names in brackets.
constexpr auto kBracketedFunctions = std::to_array<std::string_view>({
    "array_binary_search",
    "ewm",
    "null_index",
    "pandas_covar",
    "pandas_kurt",
    "pandas_product",
    "pandas_skew",
    "pandas_stddev",
    "pandas_var",
    "timestamp_ntz_to_long",
});

/// Returns the last of `arg_count` arguments, which must be a boolean literal.
bool get_last_flag(std::string_view name, const ast::Exprs& args, std::size_t arg_count) {
  const auto* flag = args.size() == arg_count ? args.back()->as<ast::Literal>() : nullptr;
  if (!flag || flag->value.type != TypeId::Boolean || flag->value.is_null(0)) {
    throw_error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`{}` takes {} arguments, and the last is a boolean literal.",
                name, arg_count);
  }
  return flag->value.get_integer(0) != 0;
}

}  // namespace

ast::ExprPtr translate_internal_call(std::string_view name, const ast::Exprs& args) {
  if (std::ranges::contains(kBracketedFunctions, name) || std::ranges::contains(kPartitionTransforms, name))
    return ast::make_call(fmt::format("[{}]", name), args);
  if (name == "distributed_id") return ast::make_call("monotonically_increasing_id", args);
  if (name == "distributed_sequence_id") return ast::make_call("(distributed_sequence_id)", {});
  if (name == "pandas_mode") {
    const char* collect = get_last_flag(name, args, 2) ? "collect_list" : "[collect_list_respect_nulls]";
    return ast::make_call("(modes)", {ast::make_call("sort_array", {ast::make_call(collect, {args[0]})})});
  }
  if (name == "collect_top_k") {
    // The flag selects the least values, which sort_array puts first when it is true.
    get_last_flag(name, args, 3);
    const ast::ExprPtr sorted = ast::make_call("sort_array", {ast::make_call("collect_list", {args[0]}), args[2]});
    return ast::make_call("slice", {sorted, ast::make_int_literal(1), args[1]});
  }
  return nullptr;
}

}  // namespace tenon::connect
