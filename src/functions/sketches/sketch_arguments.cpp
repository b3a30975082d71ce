#include "functions/sketches/sketch_arguments.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/strings.hpp"
#include "functions/evaluate.hpp"

namespace tenon {

void require_any_type(CallSite& site, std::size_t index, std::initializer_list<TypeId> types) {
  if (site.type(index) == TypeId::Null) site.coerce(index, *types.begin());
  if (std::ranges::contains(types, site.type(index).id())) return;
  std::vector<std::string> names;
  for (const TypeId type : types) names.push_back(DataType(type).sql());
  site.throw_type_mismatch(index, join_strings(names, "\" or \""));
}

std::int32_t get_size_parameter(CallSite& site, std::size_t index, std::string_view condition) {
  site.require_type(index, TypeId::Integer);
  if (!is_constant(site.args[index]))
    throw_error(condition, "Argument {} of `{}` must be a constant.", index + 1, site.name);
  const Vector value = evaluate_constant(site.args[index]);
  return value.is_null(0) ? 0 : value.at<std::int32_t>(0);
}

void check_size_parameter(std::string_view function, std::string_view parameter, std::int32_t value,
                          std::int32_t min_value, std::int32_t max_value, std::string_view condition) {
  if (value >= min_value && value <= max_value) return;
  throw_error(condition, "The parameter `{}` of `{}` must be from {} to {}, but is {}.", parameter, function, min_value,
              max_value, value);
}

void run_as_type_check(const CallSite& site, absl::FunctionRef<void()> check) {
  try {
    check();
  } catch (const Error& error) {
    std::string reason = "[" + error.condition() + "] " + error.message();
    if (reason.ends_with('.')) reason.pop_back();
    site.throw_invalid_arguments("TYPE_CHECK_FAILURE_WITH_HINT", reason);
  }
}

ExprPtr make_sketch_expr(CallSite& site, const DataType& type, RowBuilder body) {
  return site.make_expr(type, make_builder_kernel(type, std::move(body)));
}

std::int64_t round_estimate(double estimate) {
  if (estimate >= 0x1p63) return std::numeric_limits<std::int64_t>::max();
  return estimate > 0 ? std::llround(estimate) : 0;
}

}  // namespace tenon
