#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "casts/coercion.hpp"
#include "common/strings.hpp"
#include "functions/cast_expressions.hpp"
#include "functions/evaluate.hpp"
#include "functions/registry.hpp"
#include "types/char_settings.hpp"
#include "types/string_types.hpp"
#include "types/timestamp_type.hpp"
#include "types/user_defined_types.hpp"

namespace tenon {

ExprPtr CallSite::cast(const ExprPtr& value, const DataType& target_type) const {
  return make_implicit_cast(value, target_type, settings);
}

void CallSite::coerce(std::size_t index, const DataType& expected_type) {
  if (!can_cast_implicitly(type(index), expected_type)) throw_type_mismatch(index, expected_type.sql());
  args[index] = cast(args[index], expected_type);
}

void CallSite::coerce_all(const DataType& expected_type, std::size_t first_index) {
  for (std::size_t i = first_index; i < args.size(); ++i) coerce(i, expected_type);
}

const DataType& CallSite::coerce_numeric(std::size_t index) {
  if (!is_numeric(type(index)) || is_user_defined(type(index))) {
    if (!can_cast_implicitly(type(index), DoubleType)) throw_type_mismatch(index, "NUMERIC");
    coerce(index, DoubleType);
  }
  return type(index);
}

DataType CallSite::unify(const std::vector<std::size_t>& indices) {
  // With ANSI off, STRING is the common type of otherwise incompatible types, so start from a string argument.
  const auto first_string = std::ranges::find_if(indices, [&](std::size_t i) { return type(i) == TypeId::String; });
  DataType common = first_string != indices.end() && !settings.ansi ? type(*first_string) : NullType;
  for (const std::size_t i : indices) {
    const auto wider = find_wider_type(common, type(i), settings);
    if (!wider)
      throw_invalid_arguments("DATA_DIFF_TYPES",
                              fmt::format("\"{}\" and \"{}\" have no common type", common.sql(), type(i).sql()));
    common = *wider;
  }
  for (const std::size_t i : indices) args[i] = cast(args[i], common);
  return common;
}

DataType CallSite::unify(std::size_t first_index) {
  std::vector<std::size_t> indices(args.size() - first_index);
  std::iota(indices.begin(), indices.end(), first_index);
  return unify(indices);
}

const DataType& CallSite::unify_for_comparison(std::size_t left, std::size_t right) {
  const auto common = find_comparison_type(type(left), type(right), settings);
  if (!common) {
    throw_invalid_arguments("BINARY_OP_DIFF_TYPES", fmt::format("the operands have incompatible types, {} and {}",
                                                                quote_type(type(left)), quote_type(type(right))));
  }
  for (const std::size_t i : {left, right}) args[i] = cast(args[i], *common);
  return type(left);
}

const DataType& CallSite::require_type(std::size_t index, TypeId kind) {
  if (type(index) == TypeId::Null && kind != TypeId::Struct) {
    coerce(index, kind == TypeId::Array ? DataType::array(NullType)
                  : kind == TypeId::Map ? DataType::map(NullType, NullType)
                                        : kind);
  }
  if (type(index) != kind || is_user_defined(type(index)))
    throw_type_mismatch(index, kind == TypeId::Array    ? "ARRAY"
                               : kind == TypeId::Map    ? "MAP"
                               : kind == TypeId::Struct ? "STRUCT"
                                                        : DataType(kind).sql());
  return type(index);
}

void CallSite::require_orderable(const DataType& checked_type) const {
  if (!is_orderable(checked_type))
    throw_invalid_arguments("INVALID_ORDERING_TYPE",
                            fmt::format("values of the type \"{}\" cannot be compared", checked_type.sql()));
}

Vector CallSite::get_constant(std::size_t index, const DataType& expected_type) {
  if (!is_constant(args[index]))
    throw_invalid_arguments("NON_FOLDABLE_INPUT", fmt::format("argument {} must be a constant", index + 1));
  coerce(index, expected_type);
  Vector value = evaluate_constant(args[index]);
  if (value.is_null(0))
    throw_invalid_arguments("UNEXPECTED_NULL", fmt::format("argument {} must not be NULL", index + 1));
  return value;
}

DataType CallSite::get_schema(std::size_t index) {
  if (type(index) != TypeId::String)
    throw_error("INVALID_SCHEMA.NON_STRING_LITERAL", "The schema of `{}` must be a string, not \"{}\".", name,
                type(index).sql());
  const Vector text = get_constant(index, StringType);
  const ScopedTimestampType timestamp_type(settings);
  const DataType type = resolve_string_constraints(DataType::parse(text.get_string(0)), settings);
  return move_collations_to_type({"", type}).dataType;
}

Options CallSite::get_options(std::size_t index) {
  Options options;
  if (index >= args.size()) return options;
  if (type(index) != TypeId::Map)
    throw_error("INVALID_OPTIONS.NON_MAP_FUNCTION", "The options of `{}` must be a map of strings.", name);
  const auto is_string_or_void = [](const StructField& field) {
    return field.dataType == TypeId::String || field.dataType == TypeId::Null;
  };
  if (!std::ranges::all_of(type(index).fields(), is_string_or_void))
    throw_error("INVALID_OPTIONS.NON_STRING_TYPE", "The options of `{}` must be a map of strings, not \"{}\".", name,
                type(index).sql());
  const Vector map = get_constant(index, DataType::map(StringType, StringType));
  for (RowIndex i = map.at<IndexRange>(0).offset; i < map.at<IndexRange>(0).end(); ++i)
    options.set(map.child(0).get_string(i), std::string(map.child(1).get_string(i)));
  return options;
}

void CallSite::throw_type_mismatch(std::size_t index, std::string_view expected_type) const {
  throw_invalid_arguments("UNEXPECTED_INPUT_TYPE", fmt::format("argument {} must be of the type \"{}\", not {}",
                                                               index + 1, expected_type, quote_type(type(index))));
}

void CallSite::throw_invalid_arguments(std::string_view subcondition, std::string_view reason) const {
  std::vector<std::string> labels;
  for (const ExprPtr& arg : args) labels.push_back(arg->is_column() ? arg->name : to_string(arg));
  throw_error(fmt::format("DATATYPE_MISMATCH.{}", subcondition), "Cannot resolve \"{}\" due to data type mismatch: {}.",
              truncate_for_message(fmt::format("{}({})", name, join_strings(labels, ", "))), reason);
}

ExprPtr CallSite::make_expr(DataType result_type, Kernel kernel, bool nullable) {
  return make_named_expr(name, std::move(result_type), std::move(args), std::move(kernel), nullable);
}

ExprPtr CallSite::make_named_expr(std::string function, DataType result_type, Exprs arguments, Kernel kernel,
                                  bool nullable) {
  bind_info.kernel_index = created_kernels.size();
  kernel.bind_key += bind_info.legacy_settings;
  kernel.bind_info = std::make_shared<const BindInfo>(bind_info);
  ExprPtr call =
      make_call(std::move(function), std::move(result_type), std::move(arguments), std::move(kernel), nullable);
  created_kernels.push_back(call->kernel);
  return call;
}

ExprPtr CallSite::make_row_builder_expr(const DataType& result_type, RowBuilder body, bool propagates_nulls) {
  return make_expr(result_type, make_builder_kernel(result_type, std::move(body), propagates_nulls), true);
}

}  // namespace tenon
