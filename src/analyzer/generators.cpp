#include <fmt/format.h>

#include <algorithm>
#include <array>
#include "analyzer/named_arguments.hpp"
#include "analyzer/resolver.hpp"
#include "common/errors.hpp"
#include "functions/evaluate.hpp"
#include "functions/functions.hpp"
#include "types/user_defined_types.hpp"

// Every generator is explode() of some array or map, with the entries laid out as columns.
namespace tenon {
namespace {

constexpr std::array<std::string_view, 10> kGenerators{
    "explode",    "explode_outer",    "inline", "inline_outer",    "json_tuple",
    "posexplode", "posexplode_outer", "stack",  "variant_explode", "variant_explode_outer"};

std::string_view strip_outer_suffix(std::string_view name) {
  return name.ends_with("_outer") ? name.substr(0, name.size() - 6) : name;
}

void check_min_argument_count(std::string_view name, const Exprs& args, std::size_t min_count) {
  if (args.size() >= min_count) return;
  throw_error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`{}` takes at least {} arguments, but has {}.", name, min_count,
              args.size());
}

/// stack(n, values...) as an array of n structs.
ExprPtr rewrite_stack(const Exprs& args, const Settings& settings) {
  check_min_argument_count("stack", args, 2);
  const Vector count = is_constant(args[0]) && args[0]->type == TypeId::Integer ? evaluate_constant(args[0])
                                                                                : Vector::make_null(IntegerType, 1);
  if (count.is_null(0) || count.at<std::int32_t>(0) < 1 || count.at<std::int32_t>(0) > 1'000'000) {
    throw_error("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                "`stack` takes a constant number of rows from 1 to 1000000, and then values.");
  }
  const auto row_count = static_cast<std::size_t>(count.at<std::int32_t>(0));
  std::vector<std::string> names((args.size() - 2) / row_count + 1);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("col{}", i);
  Exprs structs;
  for (std::size_t next = 1; structs.size() < row_count;) {
    Exprs fields;
    for (; fields.size() < names.size(); ++next)
      fields.push_back(next < args.size() ? args[next] : make_null_literal());
    structs.push_back(make_struct(names, std::move(fields)));
  }
  return bind_call("array", std::move(structs), settings);
}

/// json_tuple(text, keys...) as an array of one struct.
ExprPtr rewrite_json_tuple(const Exprs& args, const Settings& settings) {
  check_min_argument_count("json_tuple", args, 2);
  if (std::ranges::any_of(args, [](const ExprPtr& arg) { return arg->type != TypeId::String; }))
    throw_error("DATATYPE_MISMATCH.NON_STRING_TYPE", "Every argument of `json_tuple` must be a string.");
  return bind_call("array", {bind_call("(json_tuple)", args, settings)}, settings);
}

}  // namespace

std::vector<std::string> list_generator_names() { return {kGenerators.begin(), kGenerators.end()}; }

bool is_generator(const ast::Expr& expr) {
  const auto* call = expr.as<ast::Call>();
  return call && std::ranges::count(kGenerators, call->name) > 0;
}

std::vector<ResolvedExpr> Resolver::resolve_generator(const ast::ExprPtr& call, const ast::Names& names, bool outer) {
  if (!is_generator(*call))
    throw_error("UNSUPPORTED_GENERATOR.NOT_GENERATOR", "LATERAL VIEW takes a generator such as explode.");
  const std::string& full_name = call->as<ast::Call>()->name;
  const std::string_view name = strip_outer_suffix(full_name);
  Exprs args;
  for (ResolvedExpr& arg : resolve_all(arrange_built_in_arguments(full_name, call->args, settings())))
    args.push_back(std::move(arg.value));
  if (name == "stack") args = {rewrite_stack(args, settings())};
  if (name == "json_tuple") args = {rewrite_json_tuple(args, settings())};
  if (name == "variant_explode" && args.size() == 1) args = {bind_call("(variant_explode)", args, settings())};
  if (args.size() != 1)
    throw_error("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`{}` takes 1 argument, but has {}.", full_name, args.size());
  const DataType& type = args[0]->type;
  const bool expands_struct = name != "explode" && name != "posexplode";
  if (is_user_defined(type) || (expands_struct ? type != TypeId::Array || type.child(0) != TypeId::Struct
                                               : get_physical_type(type) != PhysicalType::List)) {
    throw_error("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "`{}` takes {}, not \"{}\".", full_name,
                expands_struct ? "an array of structs" : "an array or a map", type.sql());
  }
  outer |= name != full_name;
  plan::Generate generate{args[0], {make_column("pos", IntegerType, outer)}, outer};
  for (const StructField& field : type.fields()) {
    generate.columns.push_back(
        make_column(type == TypeId::Array ? "col" : field.name, field.dataType, field.nullable || outer));
  }
  std::vector<ResolvedExpr> results;
  if (expands_struct) {
    const std::vector<StructField>& fields = type.child(0).fields();
    for (std::size_t i = 0; i < fields.size(); ++i)
      results.push_back({make_field_access(generate.columns[1], i), fields[i].name});
  } else {
    for (const ExprPtr& column : std::span(generate.columns).subspan(name == "posexplode" ? 0 : 1))
      results.push_back({column, column->name});
  }
  if (!names.empty() && names.size() != results.size()) {
    throw_error("UDTF_ALIAS_NUMBER_MISMATCH", "`{}` returns {} columns, but has {} aliases.", full_name, results.size(),
                names.size());
  }
  for (std::size_t i = 0; i < names.size(); ++i) results[i].name = names[i];
  pending_nodes_.push_back({std::move(generate)});
  return results;
}

}  // namespace tenon
