#include <fmt/format.h>

#include <ranges>

#include "analyzer/analyze.hpp"
#include "analyzer/catalog_references.hpp"
#include "analyzer/resolver.hpp"
#include "analyzer/udf_arguments.hpp"
#include "common/errors.hpp"
#include "common/strings.hpp"
#include "functions/registry.hpp"
#include "vector/builder.hpp"
#include "vector/gather.hpp"

namespace tenon {
namespace {

/// Adjacent rows of a window often share one frame, which is then passed to `function` once.
Vector run_on_groups(const ast::UserFunction& function, const Vector& groups) {
  const Vector lists = flatten(groups);
  std::vector<RowIndex> distinct_rows;
  const SelectionVector sources(lists.size);
  for (RowIndex row = 0; row < lists.size; ++row) {
    const IndexRange entry = lists.at<IndexRange>(row);
    if (row == 0 || entry.offset != lists.at<IndexRange>(row - 1).offset ||
        entry.size != lists.at<IndexRange>(row - 1).size)
      distinct_rows.push_back(row);
    sources[row] = static_cast<RowIndex>(distinct_rows.size() - 1);
  }
  return take(function.evaluate({distinct_rows.size(), {take(lists, distinct_rows)}}), sources);
}

void coerce_arguments(CallSite& site, const std::vector<DataType>& parameters) {
  if (site.args.size() != parameters.size())
    throw_error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "The function {} takes {} arguments, not {}.",
                quote_identifier(site.name), parameters.size(), site.args.size());
  for (std::size_t i = 0; i < site.args.size(); ++i) {
    if (parameters[i] != TypeId::Null) site.coerce(i, parameters[i]);
  }
}

std::shared_ptr<const ast::UserFunction> bind_function(const std::shared_ptr<const ast::UserFunction>& function,
                                                       const ast::Names& keywords, const Settings& settings) {
  if (!function->bind) return function;
  auto bound = std::make_shared<ast::UserFunction>(*function);
  function->bind(*bound, keywords, settings);
  return bound;
}

}  // namespace

Kernel make_udf_kernel(const std::shared_ptr<const ast::UserFunction>& function, const Settings& settings) {
  const auto run = [function](Vectors values, std::size_t row_count) {
    return function->is_aggregate ? run_on_groups(*function, values[0])
                                  : function->evaluate({row_count, {values.begin(), values.end()}});
  };
  BindInfo bind_info(function->is_aggregate ? BindInfo::Kind::AggregateUdf : BindInfo::Kind::Udf, settings);
  bind_info.name = function->serialized_function;
  return {
      .eager = run,
      .bind_key = function->fingerprint.empty() ? fmt::format("{}", fmt::ptr(function.get())) : function->fingerprint,
      .propagates_nulls = false,
      .deterministic = function->deterministic,
      .is_udf = true,
      .bind_info = std::make_shared<const BindInfo>(std::move(bind_info))};
}

std::shared_ptr<const ast::UserFunction> Resolver::find_udf(const ast::Call& call) const {
  if (call.udf || context_.is_persistent) return call.udf;
  auto function = context_.analysis_context.catalog.find_function(call.name);
  if (function) check_temporary_reference("FUNCTION", {call.name}, context_);
  return function;
}

ResolvedExpr Resolver::resolve_udf_call(const std::string& name,
                                        const std::shared_ptr<const ast::UserFunction>& function,
                                        const ast::Exprs& args, const ast::Over* over) {
  const auto [values, keywords] = split_keywords(name, args, settings());
  if (!keywords.empty() && !function->is_python) {
    throw_parameterized_error("NAMED_PARAMETERS_NOT_SUPPORTED", "The function {functionName} takes no named arguments.",
                              {{"functionName", quote_identifier(name)}});
  }
  CallSite site{name, {}, settings()};
  std::vector<std::string> labels;
  std::string window_label;
  if (function->is_aggregate) {
    const ast::ExprPtr collect_call = ast::make_call("collect_list", {ast::make_call("struct", values)});
    const ResolvedExpr groups = resolve(over ? ast::make_expr(*over, {collect_call}) : collect_call);
    site.args = {groups.value};
    const std::size_t start = std::string_view("collect_list(struct(").size();
    const std::size_t end = groups.label.rfind(over ? ")) OVER" : "))");
    labels = {groups.label.substr(start, end - start)};
    window_label = groups.label.substr(end + 2);
  } else {
    for (const ResolvedExpr& arg : resolve_all(values)) {
      site.args.push_back(arg.value);
      labels.push_back(arg.label);
    }
    for (const auto& [label, keyword] : std::views::zip(labels | std::views::reverse, keywords | std::views::reverse))
      label.insert(0, keyword + " => ");
  }
  if (function->parameters) coerce_arguments(site, *function->parameters);
  // The optimizer knows some built-in functions by name, and must not take this for one of them.
  return {make_call((function->is_python ? "python:" : "udf:") + name, function->result, site.args,
                    make_udf_kernel(bind_function(function, keywords, settings()), settings()), true),
          fmt::format("{}({}){}", function->name.empty() ? name : function->name, join_strings(labels, ", "),
                      window_label)};
}

}  // namespace tenon
