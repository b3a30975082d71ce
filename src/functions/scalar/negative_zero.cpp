#include "functions/scalar/negative_zero.hpp"

#include "functions/scalar/sort_keys.hpp"

namespace tenon {
namespace {

constexpr std::string_view kFunctionName = "[normalize_negative_zero]";

bool contains_floating(const DataType& type) {
  return contains_type(type, TypeId::Float) || contains_type(type, TypeId::Double);
}

}  // namespace

void normalize_negative_zero(CallSite& site, std::size_t index) {
  if (contains_floating(site.type(index))) site.args[index] = site.call(kFunctionName, {site.args[index]});
}

void add_negative_zero_normalization(FunctionRegistry& registry) {
  registry.add(kFunctionName, 1, [](CallSite& site) {
    const auto evaluate_batch = [](Vectors args, std::size_t) { return normalize_zeros(args[0]); };
    return site.make_expr(site.type(0), {.eager = evaluate_batch, .fallible = false});
  });
}

}  // namespace tenon
